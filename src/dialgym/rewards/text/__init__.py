"""Text as vectors: the sentence encoder, its cache, and the shipped prior."""
