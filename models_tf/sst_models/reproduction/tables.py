"""Finished runs as the papers' tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sst_models.reproduction.plan import ROWS, Row
from sst_models.training.cross_validation import mean_and_spread

LEGEND = (
    "Accuracies are in percent. ± is the standard deviation over seeds or, for ten folds, over folds. "
    "The paper's figure is in brackets."
)


@dataclass(frozen=True)
class _Layout:
    title: str
    corpus: str
    columns: Mapping[str, str]
    note: str


_TIME = {"cpu_seconds": "CPU seconds"}
_FOLDS_NOTE = "Identical texts share a fold. CPU time covers all ten folds."
_LAYOUTS = (
    _Layout(
        "Stanford Sentiment Treebank, test split",
        "sst",
        {"fine_all": "fine all", "fine_root": "fine root", "binary_all": "binary all", "binary_root": "binary root"}
        | _TIME,
        "Binary figures leave out neutral nodes, and ask if the positive classes outweigh the negative.",
    ),
    _Layout(
        "Negation and contrast, test split",
        "sst",
        {
            "negated_positive": "negated positive",
            "negated_positive_change": "change",
            "negated_negative": "negated negative",
            "negated_negative_change": "change",
            "contrast": "X but Y",
        },
        "These cases are mined from the treebank, so they are not the paper's: {negated_positive_cases} negated "
        "positives, {negated_negative_cases} negated negatives and {contrast_cases} contrasts.",
    ),
    _Layout("MR, ten folds", "mr", {"accuracy": "accuracy"} | _TIME, _FOLDS_NOTE),
    _Layout("MPQA, ten folds", "mpqa", {"accuracy": "accuracy"} | _TIME, _FOLDS_NOTE),
    _Layout(
        "Reactions, test split",
        "reactions",
        {"accuracy": "accuracy", "kl": "KL"} | _TIME,
        "The paper's figures are for the Experience Project, which is another corpus.",
    ),
)


def make_tables(runs: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A `title`, `header`, `rows` of text and a `note` for each table that has a finished run."""
    tables = []
    for layout in _LAYOUTS:
        rows, latest = [], {}
        for row in ROWS:
            own = [run for run in runs.values() if run["row"] == row.name]
            if own and row.corpus == layout.corpus:
                figures, latest = mean_and_spread([run["figures"] for run in own]), own[-1]["figures"]
                seeds = ", ".join(map(str, sorted(run["settings"]["seed"] for run in own)))
                rows.append([row.model, *(_cell(name, figures, row) for name in layout.columns), seeds])
        if rows:
            header = ["model", *layout.columns.values(), "seeds"]
            tables.append({"title": layout.title, "header": header, "rows": rows, "note": layout.note.format(**latest)})
    return tables


def as_markdown(tables: Sequence[Mapping[str, Any]]) -> str:
    lines = ["# Results", "", LEGEND]
    for table in tables:
        grid = [table["header"], ["---"] * len(table["header"]), *table["rows"]]
        lines += ["", f"## {table['title']}", "", *(f"| {' | '.join(cells)} |" for cells in grid), "", table["note"]]
    return "\n".join(lines) + "\n"


def _cell(name: str, figures: Mapping[str, float], row: Row) -> str:
    if name not in figures:
        return "–"
    if name == "cpu_seconds":
        return f"{figures[name]:,.0f}"
    if name.endswith("_change"):
        return f"{figures[name]:+.2f}"
    scale, digits = (1, 3) if name == "kl" else (100, 1)
    ours = " ± ".join(f"{scale * figures[key]:.{digits}f}" for key in (name, f"{name}_sd") if key in figures)
    return f"{ours} ({row.paper[name]})" if name in row.paper else ours
