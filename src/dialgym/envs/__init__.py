"""The Gymnasium environments, and their adapters."""
