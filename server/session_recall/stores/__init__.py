"""Where sessions and their index are kept. `base` says what every store offers."""
