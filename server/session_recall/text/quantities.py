"""A number with its unit, and the ways to write it: `30s` and `30 seconds`, `$10k` and `10,000 dollars`."""

import re
from decimal import Decimal
from typing import NamedTuple

from session_recall.text.english import NUMERALS
from session_recall.text.patterns import regex

_NAMES = """ms millisecond milliseconds|s sec secs second seconds|m min mins minute minutes|h hr hrs hour hours
    |d day days|week weeks|month months|yr yrs year years|am|pm|kb kilobytes|mb megabytes|gb gigabytes|tb terabytes
    |mm|cm|km kilometers kilometres|ft feet|mi mile miles|px pixels|mg|g gram grams|kg kilos kilograms|oz ounces|lb lbs
    |ml|hz|mhz|ghz|mph|% percent|$ dollar dollars usd|€ euro euros eur|£ gbp"""
_UNITS = [tuple(names.split()) for names in _NAMES.split("|")]
# As typed, `5m` may be metres or millions, `3d` is seldom days, and `5g` seldom grams.
_UNIT_NAMED = {name: unit for unit in _UNITS for name in unit if name not in ("m", "d", "g")}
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

    @property
    def has_sign(self) -> bool:
        """Whether its unit is mostly written as a sign, which the index does not keep."""
        return bool(self.unit) and not self.unit[0].isalpha()

    def writings(self) -> list[str]:
        """Return the ways to write it, as far as the index tells them apart."""
        figures = self._figures()
        if not self.unit:
            return figures
        spelt = [f"{numeral} {name}" for numeral in self._numerals() for name in self.unit if len(name) > 1]
        if self.has_sign:
            return figures + spelt
        figures += [f"{self.number}:00"] if self.unit[0] in ("am", "pm") else []
        attached = [each + name for each in figures for name in self.unit if len(name) <= _LONGEST_ATTACHED]
        # Apart, a lone letter is more often the end of "it's" or "I'm".
        return (
            attached + [f"{each} {name}" for each in figures for name in self.unit if len(name) > 1] + spelt
        )

    def has_number(self, text: str) -> bool:
        return re.search(self._amount(), text, re.IGNORECASE) is not None

    def is_in(self, text: str) -> bool:
        """Return whether the text has the number with its unit, alone or at either end of a range."""
        unit, amount, joint = "|".join(map(re.escape, self.unit)), self._amount(), r"\s?(?:[-–]|to)\s?"
        unit_first = rf"{re.escape(self.unit[0])}\s?(?:[\d,.k]{{1,20}}{joint})?{amount}"
        unit_last = rf"{amount}(?:{joint}[\d,.k]{{1,20}})?[\s*+-]{{0,3}}(?:{unit})"
        return re.search(f"{unit_first}|{unit_last}", text, re.IGNORECASE) is not None

    def _amount(self) -> str:
        ways = "|".join(map(re.escape, self._figures() + self._numerals()))
        return rf"(?<![\w.])(?<!\d,)(?:{ways})(?:\.00)?(?![.,]?\d)"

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
    number = Decimal(found["number"].replace(",", ""))
    return Quantity((number * 1000).normalize() if found["thousands"] else number, _UNIT_NAMED.get(name, ()))
