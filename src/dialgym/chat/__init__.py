"""Dialogues with real people: text in and out, the store and the server."""
