"""Public names that are imported when first used, so that `sst --help` loads nothing heavy."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import FunctionType
from typing import Any


def lazy_attributes(package: str, names_by_module: Mapping[str, Sequence[str]]) -> Callable[[str], Any]:
    """A `__getattr__` for a package."""
    modules = {name: module for module, names in names_by_module.items() for name in names}

    def attribute(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{package}.{modules[name]}"), name)
        return _published(value, package) if isinstance(value, FunctionType) and "." not in package else value

    return attribute


@cache
def _published(function: FunctionType, package: str) -> Callable:
    from sst_toolkit.public import with_own_errors

    published = with_own_errors(function)
    # This is where pickle must look for it.
    published.__module__ = package
    return published
