"""From a caller's words to dialogue acts."""
