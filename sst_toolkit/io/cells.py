"""Cells as text, and the lists and objects that such text may spell."""

import ast
import json
import re
import warnings
from typing import Any

from sst_toolkit.errors import SstError
from sst_toolkit.io.names import name_key
from sst_toolkit.limits import MAX_TEXT_CHARS

_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++(?:\.\d*+)?"""
_NUMPY_ARRAY = re.compile(rf"\[\s*+(?:{_ITEM})(?:\s++(?:{_ITEM}))++\s*+\]")


def cell_text(value: Any) -> str:
    """A value of a workbook, JSON or Parquet as the text of its cell. Lists and objects become JSON."""
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is no character and cannot be stored.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    try:
        return json.dumps(value, default=str, skipkeys=True) if isinstance(value, list | dict) else str(value)
    except RecursionError:
        raise SstError("a cell's JSON is nested too deeply", hint="Export the file again, with flat records.") from None


def nested_value(cell: str) -> list[Any] | dict[Any, Any] | None:
    """The list or object in a cell, as JSON, pandas or NumPy writes it. None for any other text."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return None
    try:
        try:
            value = json.loads(cell, strict=False)
        except json.JSONDecodeError:
            value = _python_literal(cell) if len(cell) <= MAX_TEXT_CHARS else None
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return None
    return value if isinstance(value, list | dict) else None


def _python_literal(cell: str) -> Any:
    # NumPy leaves the commas out, and Python would join its strings into one.
    if _NUMPY_ARRAY.fullmatch(cell):
        cell = f"[{','.join(re.findall(_ITEM, cell))}]"
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(cell)


def member(record: dict[Any, Any], name: str) -> Any:
    """An object's member, whatever the letter case and spacing of its name."""
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if name_key(str(key)) == name_key(name)), None)


def follow(value: Any, steps: list[str]) -> Any:
    """The value at the end of a dotted path, or None. A number picks from a list; a name picks from all its items.

    In `{"votes": [{"label": "good"}, {"label": "bad"}]}`, the path `votes.label` leads to `["good", "bad"]`.
    """
    for depth, step in enumerate(steps):
        if isinstance(value, dict):
            value = member(value, step)
        elif isinstance(value, list) and step.isdecimal() and len(step) < 10:
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            found = [follow(item, steps[depth:]) if isinstance(item, dict) else None for item in value]
            if found and all(item is None for item in found):
                return None
            return [part for item in found for part in (item if isinstance(item, list) else [item])]
        else:
            return None
    return value
