"""What sources yield, what stores hand back, and what calls return."""
