"""From a query to ranked conversations, their anchors, and how far to trust them."""
