"""Storing sessions and messages."""
