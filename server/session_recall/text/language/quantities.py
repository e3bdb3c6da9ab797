"""A number with its unit, and the ways to write it: `30s` and `30 seconds`, `$10k` and `10,000 dollars`."""

import re
from decimal import Decimal
from typing import NamedTuple

from session_recall.text.language.english import NUMERALS
from session_recall.text.patterns import regex

# Without `m`, `d` and `g`: 5m may be metres or millions, 3D is seldom days, and 5G seldom grams.
_NAMES = """ms millisecond milliseconds|s sec secs second seconds|min mins minute minutes|h hr hrs hour hours
    |day days|week weeks|month months|yr yrs year years|am|pm|kb kilobytes|mb megabytes|gb gigabytes|tb terabytes
    |mm|cm|km kilometers kilometres|ft feet|mi mile miles|px pixels|mg|kg kilos kilograms|oz ounces|lb lbs
    |ml|hz|mhz|ghz|mph|% percent|$ dollar dollars usd|€ euro euros eur|£ gbp"""
_UNIT_NAMED = {name: tuple(names.split()) for names in _NAMES.split("|") for name in names.split()}
# Further names that a text may have, but that a query cannot: they are two words, or of two units.
_ALSO_READ = {"%": ["per cent"], "£": ["pounds"], "lb": ["pounds"]}
# Longer names are not written without a space.
_LONGEST_ATTACHED = 4
_LARGEST_IN_THOUSANDS = 999_000

_quantity = regex(
    r"~?(?P<sign>[$€£])?(?P<number>[1-9]\d{0,2}(?:,\d{3}){1,4}(?:\.\d{1,9})?|(?:0|[1-9]\d{0,14})(?:\.\d{1,9})?)"
    r"(?P<thousands>k\b)?(?:[ -]?(?P<unit>[a-z]+|[%$€£]))?"
)


class Quantity(NamedTuple):
    number: Decimal
    unit: tuple[str, ...] = ()
    """All of its names, the shortest first."""

    def writings(self) -> list[str]:
        """Return the ways to write it, as far as the index tells them apart."""
        figures = self._figures()
        # Apart, a lone letter is more often the end of a word, as in "it's".
        names = [name for name in self.unit if len(name) > 1]
        spelt = [f"{numeral} {name}" for numeral in self._numerals() for name in names]
        if not self.unit or self._has_sign():
            return figures + spelt
        figures += [f"{self.number}:00"] if self.unit[0] in ("am", "pm") else []
        attached = [each + name for each in figures for name in self.unit if len(name) <= _LONGEST_ATTACHED]
        return attached + [f"{each} {name}" for each in figures for name in names] + spelt

    def is_in(self, text: str) -> bool:
        """Return whether the text has the number by its unit, even as `5 business days`, `days: 5` or in a range."""
        amount = rf"(?<![\w.])(?<!\d,)(?:{_any_of(self._figures() + self._numerals())})(?:[.:]00)?(?![.,]?\d)"
        unit = rf"(?:{_any_of([*self.unit, *_ALSO_READ.get(self.unit[0], ())])})(?![a-z])"
        name = (
            rf"(?<![a-z])(?:{_any_of([each for each in self.unit if len(each) > 2 or not each.isalpha()])})"
        )
        other_end, joint = r"[\d,.k]{1,20}", r"\s?(?:[-–]|to)\s?"
        unit_last = rf"{amount}(?:{joint}{other_end})?[\s*+-]{{0,3}}(?:[a-z]{{1,20}}[ .])?{unit}"
        unit_first = rf"{name}[\s:=]{{0,3}}(?:{other_end}{joint})?{amount}"
        return re.search(f"{unit_last}|{unit_first}", text, re.IGNORECASE) is not None

    def has_look_alike(self, text: str) -> bool:
        """Return whether the text has what the index would take for it: any 50 for `$50`, `0.5 miles` for `5 miles`."""
        figures = _any_of(self._figures())
        tail = rf"\d[.,](?:{figures})[ -]?(?:{_any_of(list(self.unit))})"
        return re.search(rf"\b(?:{figures})\b" if self._has_sign() else tail, text, re.IGNORECASE) is not None

    def _has_sign(self) -> bool:
        """The index keeps no signs."""
        return not self.unit[0].isalpha()

    def _figures(self) -> list[str]:
        plain = self.number.normalize()
        ways = [f"{self.number:f}", f"{plain:f}", f"{plain:,f}"]
        if 1000 <= plain <= _LARGEST_IN_THOUSANDS and plain % 100 == 0:
            ways.append(f"{(plain / 1000).normalize():f}k")
        return list(dict.fromkeys(ways))

    def _numerals(self) -> list[str]:
        return [numeral for value, numeral in enumerate(NUMERALS, 1) if value == self.number]


def quantity(text: str) -> Quantity | None:
    """Return what the text is, if it is a number in figures with a known unit or with none."""
    if not (found := _quantity.fullmatch(text.lower())):
        return None
    name = found["sign"] or found["unit"]
    if (name and name not in _UNIT_NAMED) or (found["sign"] and found["unit"]):
        return None
    if not (name or found["thousands"]) and "." in text and "," not in text:
        return None  # It may be a version, and 3.10 is not 3.1.
    number = Decimal(found["number"].replace(",", ""))
    return Quantity((number * 1000).normalize() if found["thousands"] else number, _UNIT_NAMED.get(name, ()))


def _any_of(texts: list[str]) -> str:
    """Return a pattern for any of them, which for none never matches."""
    return "|".join(map(re.escape, texts)) or "(?!)"
