"""The platforms that jobs go out to. To add one, write a module that is a `Platform`, and give it a line here."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from sst_toolkit.errors import SstError, excerpt

# Commands import this module at start-up, and should not wait for NumPy.
if TYPE_CHECKING:
    from sst_annotate.platforms.platform import Platform

# Each name for `--platform`, and its module.
PLATFORMS = {
    "csv": "sheet",
    "mturk": "mturk",
    "label-studio": "label_studio",
}


def load_platform(name: str) -> "Platform":
    if name not in PLATFORMS:
        raise SstError(f"there is no platform {excerpt(name)}", hint=f"Choose from {', '.join(PLATFORMS)}.")
    return cast("Platform", import_module(f"{__name__}.{PLATFORMS[name]}"))
