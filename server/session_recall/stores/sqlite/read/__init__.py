"""Reading sessions and messages."""
