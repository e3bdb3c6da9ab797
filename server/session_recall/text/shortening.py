"""Text on one line, cut to a length."""


def shorten(text: str, chars: int) -> str:
    """Return the text with single spaces, and an ellipsis if it is longer than `chars`."""
    flat = " ".join(text[: 4 * chars].split())
    return flat if len(flat) <= chars and len(text) <= 4 * chars else flat[: chars - 1].rstrip() + "…"


def opening_end(text: str, chars: int) -> int:
    """Return where the text's first words end that fit in so many characters."""
    if len(text) <= chars:
        return len(text)
    return max(0, *(text.rfind(gap, chars // 2, chars) for gap in " \n")) or chars
