"""From what was typed to the terms that the index is asked for."""
