"""Which passages a reply quotes, and what they need beside them to be understood."""
