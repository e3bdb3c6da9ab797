"""What the web page asks of the archive."""
