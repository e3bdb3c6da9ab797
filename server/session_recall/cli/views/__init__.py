"""How replies and reports are printed for a person."""
