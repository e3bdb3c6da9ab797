"""Notices change, cleans and redacts what the sources yield, and hands it to the archive."""
