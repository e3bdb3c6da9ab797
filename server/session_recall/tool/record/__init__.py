"""What replies show of the work record: cards, the timeline and the views."""
