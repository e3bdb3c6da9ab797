"""Rebuilding the index, erasing traces, and recovering a damaged file."""
