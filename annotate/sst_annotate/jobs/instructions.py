"""What judges are told, on any platform."""

from typing import TYPE_CHECKING

# Commands import this module at start-up, and should not wait for NumPy.
if TYPE_CHECKING:
    from sst_toolkit.scheme import Scheme


def instructions(scheme: "Scheme", unit: str) -> list[str]:
    """A few sentences for whoever labels the `phrases` or `documents` of a treebank."""
    thing = "text" if unit == "documents" else "phrase"
    if scheme.is_slider:
        lines = [f"Rate each {thing} from {scheme.classes[0]} to {scheme.classes[-1]}."]
    else:
        lines = [f"Choose the one answer that fits each {thing} best."]
    if unit != "documents":
        lines.append("Many phrases are fragments or single words. Judge only what you see, and do not guess the rest.")
    return lines


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
