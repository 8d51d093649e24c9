"""Chats: from the messages of each speaker, in order, to turns."""
