"""The guard of every `-o`: nothing lands on a treebank, a model, a job or a source."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, file_sha256, refuse_snapshot
from sst_toolkit.treebank.card import has_card
from sst_toolkit.treebank.reader import Treebank

Kind = Literal["treebank", "model", "job"]

_MANIFESTS: dict[Kind, str] = {"model": "model.json", "job": "job.json"}
# People keep a model's predictions and plots in its folder, and write them again.
_RESULT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".html", ".svg", ".png", ".pdf")
_HINT = "Choose another place. Nothing has been written."


def check_output(output: StrPath, *, inputs: Iterable[StrPath] = (), replaces: Kind | None = None) -> None:
    """Refuse a file or folder whose writing would destroy something, or publish it with a treebank.

    Args:
        inputs: What the command reads. A treebank among them protects the files that it was built from.
        replaces: The kind of folder that the command writes, and so may find at `output`.
    """
    target = Path(output).resolve()
    refuse_snapshot(target)
    if cause := _owner(target, replaces) or _source(target, inputs):
        raise SstError(f"{cause}, so it is left alone", path=output, hint=_HINT)


def _kind(folder: Path) -> Kind | None:
    try:
        if has_card(folder):
            return "treebank"
        return next((kind for kind, name in _MANIFESTS.items() if _is_manifest(folder / name)), None)
    except PermissionError:
        return None


def _is_manifest(path: Path) -> bool:
    return path.is_file() and b'"format_version"' in path.read_bytes()


def _owner(target: Path, replaces: Kind | None) -> str | None:
    if (kind := _kind(target)) and kind != replaces:
        return f"this is a {kind}"
    for folder in (target, *target.parents):
        if folder.suffix == ".private" and (_kind(folder.with_suffix("")) or (folder / "workers.json").exists()):
            return "this is part of a treebank's private folder"
    for folder in target.parents:
        kind = _kind(folder)
        if kind == "treebank":
            return f"this is inside the treebank {folder.name}, all of which gets published"
        is_result = kind == "model" and target.suffix.lower() in _RESULT_SUFFIXES
        if kind and target.is_file() and not is_result and folder in target.parents[:2]:
            return f"this file is part of the {kind} {folder.name}"
    return None


def _source(target: Path, inputs: Iterable[StrPath]) -> str | None:
    if not target.is_file():
        return None
    for path in map(Path, inputs):
        if path.exists() and path.samefile(target):
            return "this is the command's own input"
        if has_card(path) and file_sha256(target) in {source["sha256"] for source in Treebank.open(path).card.sources}:
            return f"the treebank {path} was built from this file"
    return None
