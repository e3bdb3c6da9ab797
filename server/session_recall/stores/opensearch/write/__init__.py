"""Keeps what machines push, and derives from it what viewers read."""
