"""Tells that two texts are one message, though other rules masked it or a mended reader read it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from session_recall.model.transcript import MASK, Role
from session_recall.stores.sqlite.rows import Row, fingerprint

# Each secret doubles the ways in which a text may have been masked.
_MOST_SECRETS_COMBINED = 5
_MOST_SPACES_IN_A_SECRET = 12


def aliases(role: Role, unmasked: str, masked: str) -> tuple[int, ...]:
    """Return the fingerprints that the text had under rules that knew fewer of its secrets."""
    texts = [masked, unmasked]
    first, *rest = masked.split(MASK)
    if len(rest) <= _MOST_SECRETS_COMBINED and (secrets := _hidden(masked, unmasked)):
        for choice in product(*((secret, MASK) for secret in secrets)):
            texts.append(first + "".join(shown + after for shown, after in zip(choice, rest, strict=True)))
    return tuple(fingerprint(role, text) for text in dict.fromkeys(texts))


def as_stored(stored: Sequence[Row], fresh: Sequence[Row]) -> list[Row]:
    """Return the fresh rows, each with the fingerprint of the stored row that differs only in masking."""
    rows, marks = list(fresh), {row.fingerprint for row in fresh}
    if all(row.fingerprint in marks for row in stored):
        return rows
    stored_marks = {row.fingerprint for row in stored}
    left = {n: row for n, row in enumerate(stored) if is_masked(row) or row.fingerprint not in marks}
    masked = {n: row for n, row in left.items() if is_masked(row)}
    for place, row in enumerate(fresh):
        if is_masked(row) or row.fingerprint not in stored_marks:
            others = left if is_masked(row) else masked
            twin = next((n for n, other in others.items() if is_masked_alike(other, row)), None)
            if twin is not None:
                rows[place] = row.with_fingerprint(left.pop(twin).fingerprint)
                masked.pop(twin, None)
    return rows


def is_masked(row: Row) -> bool:
    return bool(row.aliases) or MASK in row.text


def is_masked_alike(stored: Row, fresh: Row) -> bool:
    if stored.fingerprint in fresh.fingerprints:
        return True
    return stored.role == fresh.role and (
        stored.text == fresh.text
        or _is_mask_of(stored.text, fresh.unmasked or fresh.text)
        or (not fresh.unmasked and _is_mask_of(fresh.text, stored.text))
    )


def revisions(
    stored: Sequence[Row], fresh: Sequence[Row], partners: Sequence[int | None], *, timed: bool, loosely: bool
) -> dict[int, int]:
    """Map each unpaired fresh row that rewords an unpaired stored row to that row, by their indexes.

    They follow the same paired row and have the same role and time. Unless `loosely`, one holds the other.
    """
    waiting: dict[tuple[int, Role, int], list[int]] = defaultdict(list)
    paired, previous = set(partners), -1
    for index, row in enumerate(stored):
        if index in paired:
            previous = index
        else:
            waiting[previous, row.role, int(row.at) if timed else 0].append(index)
    choices, previous = {}, -1
    for place, (row, partner) in enumerate(zip(fresh, partners, strict=True)):
        if partner is None:
            choices[place] = waiting[previous, row.role, int(row.at) if timed else 0]
        else:
            previous = partner
    found = {}
    for place, indexes in choices.items():
        text = fresh[place].text
        if (twin := next((n for n in indexes if _overlap(stored[n].text, text)), None)) is not None:
            indexes.remove(twin)
            found[place] = twin
    for place, indexes in choices.items():
        if loosely and indexes and place not in found:
            found[place] = indexes.pop(0)
    return found


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one


def _is_mask_of(masked: str, text: str) -> bool:
    secrets = _hidden(masked, text) if MASK in masked and masked != MASK else []
    return bool(secrets) and all(secret.count(" ") <= _MOST_SPACES_IN_A_SECRET for secret in secrets)


def _hidden(masked: str, text: str) -> list[str]:
    """Return what the text has in the place of each mask, or nothing if the two differ elsewhere."""
    first, *rest = masked.split(MASK)
    if not (rest and text.startswith(first) and text.endswith(rest[-1])):
        return []
    secrets, start, end = [], len(first), len(text) - len(rest[-1])
    for between in rest[:-1]:
        if (found := text.find(between, start + 1, end)) < 0:
            return []
        secrets.append(text[start:found])
        start = found + len(between)
    return [*secrets, text[start:end]] if start < end else []
