"""Both sides of a hub: pushing from a machine, and serving each user what they may read."""
