"""Refuse settings that are out of range."""

from collections.abc import Mapping

from sst_toolkit.errors import SstError, excerpt

_ANY_SIZE = 0, 2**32 - 1


def check_bounds(
    settings: object, *, limits: Mapping[str, tuple[float, float]], choices: Mapping[str, tuple[str, ...]] | None = None
) -> None:
    """Check a settings dataclass. A number without `limits` of its own only has to be non-negative."""
    for name, value in vars(settings).items():
        low, high = limits.get(name, _ANY_SIZE)
        if choices and name in choices and value not in choices[name]:
            raise SstError(f"{name} cannot be {excerpt(value)}", hint=f"Choose from: {', '.join(choices[name])}.")
        if isinstance(value, int | float) and not low <= value <= high:
            raise SstError(f"{name} cannot be {value}", hint=f"Give a value from {low:,} to {high:,}.")
