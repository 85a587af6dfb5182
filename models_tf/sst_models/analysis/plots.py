"""One figure for each analysis, drawn from its result."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import write_atomically

_FORMATS = ("png", "svg", "pdf")
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.prop_cycle": "cycler(color=['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9'])",
    "legend.frameon": False,
    "text.parse_math": False,  # class names are the user's text
}
_GREY = "#777777"
# Below this many nodes, a length's accuracy is mostly noise.
_ENOUGH_NODES = 30

Result = Mapping[str, Any]


def plot_format(path: Path) -> str:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise SstError("this is not the name of a picture", path=path, hint="End it in .png, .svg or .pdf.")
    return suffix


def save_plot(result: Result, path: str | Path) -> None:
    """Draw the result of any analysis as PNG, SVG or PDF, by the file's name."""
    draw = {"length": _length, "negation": _negation, "contrast": _contrast, "ngrams": _ngrams, "alpha": _alpha}
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(8, 4.2), layout="constrained")
        draw[result["analysis"]](figure, result)
        figure.savefig(content, format=plot_format(Path(path)), dpi=150)
    write_atomically(path, content.getvalue())


def _length(figure: Figure, result: Result) -> None:
    rows = [row for row in result["lengths"] if row["nodes"] >= _ENOUGH_NODES]
    title = "Accuracy by phrase length" if result["task"] == "fine" else "Binary accuracy by phrase length"
    if len(rows) > 1:
        title += f" (lengths with {_ENOUGH_NODES} nodes or more)"
    else:
        rows = result["lengths"]
    axes = figure.subplots()
    lengths = _column(rows, "length")
    axes.plot(lengths, _column(rows, "accuracy"), "o-", markersize=4, label="at this length")
    axes.plot(lengths, _column(rows, "cumulative"), label="up to this length")
    axes.plot(lengths, _column(rows, "majority"), ":", color=_GREY, label="commonest class at this length")
    axes.set(title=title, xlabel="tokens in the phrase")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _percent_axis(axes, "accuracy")
    axes.legend(loc="lower left")


def _negation(figure: Figure, result: Result) -> None:
    panels = zip(figure.subplots(1, 2), ["positive", "negative"], ["positive", "not negative"], strict=True)
    for axes, sentiment, activation in panels:
        examples = [example for example in result["examples"] if example["sentiment"] == sentiment]
        axes.plot([0, 1], [0, 1], ":", color=_GREY)
        for correct, marker, name in [(True, "o", "right"), (False, "x", "wrong")]:
            points = np.reshape([e["activation"] for e in examples if e["correct"] == correct], (-1, 2))
            axes.scatter(*points.T, s=22, marker=marker, alpha=0.75, label=f"{name} ({len(points):,})")
        change = result[f"negated_{sentiment}"]["change"]
        axes.set(
            title=f"Negated {sentiment}s: " + ("no pairs" if change is None else f"mean change {change:+.2f}"),
            xlabel=f"P({activation}) of the plain phrase",
            ylabel=f"P({activation}) once negated",
        )
        axes.legend(loc="upper left" if sentiment == "positive" else "lower right")


def _contrast(figure: Figure, result: Result) -> None:
    parts = result["part_accuracy"]
    bars = {
        "X": parts["x"],
        "Y": parts["y"],
        "the node over\nconjunction and Y": parts["whole"],
        "all three": result["accuracy"],
        "all three,\nexact class": result["exact_accuracy"],
    }
    bars = {name: value for name, value in bars.items() if value is not None}
    axes = figure.subplots()
    colours = ["C1" if name.startswith("all") else "C0" for name in bars]
    axes.bar_label(axes.bar(list(bars), list(bars.values()), width=0.6, color=colours), fmt="{:.0%}")
    axes.set(title=f"“X but Y”: {result['cases']:,} cases where X and Y differ in polarity")
    _percent_axis(axes, "right")


def _ngrams(figure: Figure, result: Result) -> None:
    axes = figure.subplots()
    for name in dict.fromkeys(row["most"] for row in result["lists"]):
        rows = [row for row in result["lists"] if row["most"] == name]
        (line,) = axes.plot(_column(rows, "length"), _column(rows, "mean_gold"), "o-", label=f"most {name}: labels")
        scores = [np.mean(_column(row["phrases"], "score")) for row in rows]
        axes.plot(_column(rows, "length"), scores, ":", color=line.get_color(), label=f"most {name}: model")
    axes.set(title=f"The model's top {result['top']} phrases of each length", ylim=(-0.03, 1.03))
    axes.set(xlabel="tokens in the phrase", ylabel="mean score")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right center")


def _alpha(figure: Figure, result: Result) -> None:
    rows = sorted(result["alphas"], key=lambda row: row["alpha"])
    for axes, measure, title in zip(figure.subplots(1, 2), ["accuracy", "kl"], ["Accuracy", "KL"], strict=True):
        axes.plot(_column(rows, "alpha"), _column(rows, measure), "o-")
        axes.set(title=f"{title} on {result['split']}", xlabel="α, the weight of reconstruction")
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1))


def _column(rows: list[Result], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)


def _percent_axis(axes: Axes, label: str) -> None:
    axes.set(ylim=(0, 1.05), ylabel=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
