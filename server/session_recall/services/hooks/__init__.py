"""Recall that nobody asked for: what the hooks say, and what is remembered of their runs."""
