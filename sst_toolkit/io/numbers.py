"""Numbers as people and spreadsheets spell them."""

import re
from decimal import Decimal

# 13, +13, 13.0, 13,00 and a spreadsheet's '13. Three zeros after a mark could be thousands, so they are not here.
_PLAIN = re.compile(r"'?([+-]?\d{1,18})(?:[.,](?:0{0,2}|0{4,20}))?")
# 1,234 and 1 234; 1.234.567 too, but not 1.234, which may be a fraction.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:[,'’ \u00a0\u202f]\d{3}){1,5}(?:\.0{1,2})?|(?:\.\d{3}){2,5})")
_EXPONENT = re.compile(r"[+-]?[0-9](?:[.,][0-9]{1,20})?[eE]\+?0*(?:[0-9]|1[0-7])")
_DECIMAL = re.compile(r"[+-]?[0-9]{0,30}[.,]?[0-9]{1,30}(?:[eE][+-]?[0-9]{1,2})?")


def whole_number(text: str) -> int | None:
    """The whole number in a cell, or None if there is none or it is ambiguous."""
    text = text.strip().replace("−", "-")
    if plain := _PLAIN.fullmatch(text):
        return int(plain[1])
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\.0{1,2}$|\D", "", text))
    if _EXPONENT.fullmatch(text) and not (number := Decimal(text.replace(",", "."))) % 1:
        return int(number)
    return None


def real_number(text: str) -> float | None:
    """The number in a cell, with a decimal point or comma, or None."""
    if (whole := whole_number(text)) is not None:
        return whole
    text = text.strip().removeprefix("'").replace("−", "-")
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(text) else None
