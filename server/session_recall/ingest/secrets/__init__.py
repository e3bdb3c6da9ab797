"""The rules that tell where a text holds a secret: by its shape, by its label, or by its place in a command.

Every message passes through them, so one pass finds the cues, and a pattern is tried only where its cue stands.
No pattern scans the same stretch an unbounded number of times.
Groups are atomic, `(?>(?:x)*)`, and not possessive, `(?:x)*+`, which Python before 3.11.5 matches wrongly.
"""

Span = tuple[int, int]
