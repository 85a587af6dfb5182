"""How each class looks. Every colour comes with a mark, so that nothing is told by colour alone."""

from dataclasses import asdict, dataclass

import numpy as np

from sst_toolkit.scheme import Scheme

# Orange against blue, and dark against light, survive each kind of colour blindness.
_NEGATIVE_TO_POSITIVE = ("#a8400a", "#f6b26b", "#ececec", "#8fc1e3", "#1a5a9e")
# Okabe and Ito's palette. With more categories than this, colours repeat and the marks tell them apart.
_CATEGORIES = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#333333")
_MOST_SIGNS = 3
_LUMINANCE_WEIGHTS = (0.2126, 0.7152, 0.0722)
_DARK_BELOW = 0.18


@dataclass(frozen=True)
class ClassStyle:
    """A class's name, a mark of at most three characters, a fill, and an ink that can be read on the fill."""

    name: str
    mark: str
    fill: str
    ink: str

    def to_json(self) -> dict[str, str]:
        return asdict(self)


def class_styles(scheme: Scheme) -> list[ClassStyle]:
    """The style of each class and last that of an unlabelled node, so that the label -1 indexes it."""
    steps = _steps_from_neutral(scheme)
    numbers = [str(index) for index in range(len(scheme.classes))]
    if steps is None:
        marks, fills = numbers, [_CATEGORIES[index % len(_CATEGORIES)] for index in range(len(numbers))]
    else:
        furthest = max(map(abs, steps))
        signs = ["+" * step or "−" * -step or "0" for step in steps]
        marks, fills = signs if furthest <= _MOST_SIGNS else numbers, [_blend(step / furthest) for step in steps]
    styles = [
        ClassStyle(name, mark, fill, _ink(fill)) for name, mark, fill in zip(scheme.classes, marks, fills, strict=True)
    ]
    return [*styles, ClassStyle("unlabelled", "?", "#ffffff", "#555555")]


def caption_note(scheme: Scheme) -> str | None:
    """A warning for a slider, such as SST's, whose caption is the name of a class other than its own."""
    clashes = [
        f"“{caption}” ({tick}) is in the class “{name}”"
        for tick, caption in scheme.captions.items()
        if caption != (name := scheme.classes[scheme.vote_classes([tick])[0]]) and caption in scheme.classes
    ]
    return f"The slider’s captions are not its classes: a vote at {', and one at '.join(clashes)}." if clashes else None


def _steps_from_neutral(scheme: Scheme) -> list[int] | None:
    """For example -2, -1, 0, 1, 2; or None if the classes have no such order."""
    polarity = scheme.polarity
    if polarity is None:
        return None
    if scheme.is_ordered:
        return [
            sign * (polarity[: index + 1] if sign > 0 else polarity[index:]).count(sign)
            for index, sign in enumerate(polarity)
        ]
    steps = [sign * (1 + ("very" in name.casefold())) for sign, name in zip(polarity, scheme.classes, strict=True)]
    return steps if len(set(steps)) == len(steps) else None


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour.removeprefix("#")))


def _blend(position: float) -> str:
    """The colour at a position from -1 to 1."""
    stops = np.linspace(-1, 1, len(_NEGATIVE_TO_POSITIVE))
    channels = np.array([_channels(colour) for colour in _NEGATIVE_TO_POSITIVE]).T
    return "#" + bytes(round(np.interp(position, stops, channel)) for channel in channels).hex()


def _ink(fill: str) -> str:
    luminance = np.dot((np.array(_channels(fill)) / 255) ** 2.2, _LUMINANCE_WEIGHTS)
    return "#ffffff" if luminance < _DARK_BELOW else "#000000"
