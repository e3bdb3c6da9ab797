"""Finds terms and typed text in a message's own text."""
