"""From a preset's name and the user's changes to a kind's settings."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from typing import Any, get_args, get_type_hints

from sst_models.kinds import Kind
from sst_toolkit.errors import SstError, excerpt

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_WANTED = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}


def choose_settings(
    kind: Kind, changes: Mapping[str, Any], *, preset: str | None = None, saved: Mapping[str, Any] | None = None
) -> Any:
    """Apply `changes` to the preset, or else to the saved settings or the defaults. A value may be given as text."""
    if preset is not None and preset not in kind.PRESETS:
        hint = f"Choose from: {', '.join(kind.PRESETS)}." if kind.PRESETS else "It has none: leave --preset out."
        raise SstError(f"this kind of model has no preset {excerpt(preset)}", hint=hint)
    start = kind.Settings(**saved or {}) if preset is None else kind.PRESETS[preset]
    types = get_type_hints(kind.Settings)
    for name in changes.keys() - types.keys():
        hint = f"Its settings are: {', '.join(types) or 'none'}."
        raise SstError(f"this kind of model has no setting {excerpt(name)}", hint=hint)
    return replace(start, **{name: _convert(name, value, types[name]) for name, value in changes.items()})


def _convert(name: str, value: Any, annotation: Any) -> Any:
    allowed = get_args(annotation) or (annotation,)
    if type(None) in allowed and (value is None or value == "none"):
        return None
    wanted = next((option for option in _WANTED if option in allowed), str)
    try:
        if wanted is bool:
            return _BOOLEANS[str(value).strip().lower()]
        if wanted is int and isinstance(value, str | Integral):
            return int(value)
        if wanted is float and isinstance(value, str | Real) and math.isfinite(float(value)):
            return float(value)
        if wanted is str and isinstance(value, str | PathLike):
            return str(value)
    except (KeyError, ValueError):
        pass
    raise SstError(f"{name} cannot be {excerpt(value)}", hint=f"Give {_WANTED[wanted]}.")
