"""What every `Index` shares: passage keys, outlines, and how episodes are chosen from posting lists."""
