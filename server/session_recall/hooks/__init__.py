"""The commands that a client runs when a session starts and when the user sends a prompt."""
