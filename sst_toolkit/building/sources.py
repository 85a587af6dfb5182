"""What the paths given to a build are: trees, a release folder, tables or plain text, and of which split and class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from sst_toolkit.errors import SstError
from sst_toolkit.formats.release import is_release
from sst_toolkit.io.files import read_blocks
from sst_toolkit.io.names import name_key
from sst_toolkit.io.tables import TABLE_SUFFIXES
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import POLARITY_OF_NAME
from sst_toolkit.treebank.card import has_card
from sst_toolkit.trees.ptb import looks_like_trees

_TREE_SUFFIXES = (".ptb", ".mrg", ".tree", ".trees", ".penn", ".parse")
_SPLIT_NAME = re.compile(r"(?:(train)|(dev|valid|validation)|(test))(?:-\d+-of-\d+.*)?", re.IGNORECASE)
_NOT_DATA = re.compile(
    r"\..*|~\$.*|(?:readme|licen[cs]e|copying|notice)(?:\..*)?|.*\.readme.*|thumbs\.db|desktop\.ini|__macosx"
)


class Kind(Enum):
    TREES = auto()
    RELEASE = auto()
    TABLE = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Source:
    """One input.

    Attributes:
        split: The index of the split that its name gives it, or -1.
        label: The class of all its texts, if there is one file for each class.
    """

    path: Path
    kind: Kind
    split: int = -1
    label: str = ""


def find_sources(
    paths: Sequence[Path], *, others: Sequence[Path], encoding: str, as_tables: bool, class_per_file: bool, notes: Notes
) -> list[Source]:
    """Expand folders, in name order, and tell each file's kind.

    Args:
        others: Vote files, which are no sources even if they lie in a source folder.
        as_tables: Column options were given, so a file of no known kind is a table.
    """
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise SstError("there is no such file or folder", path=path, hint="Check the path.")
        if has_card(path):
            hint = "Build from the original files, or from the output of `sst export`."
            raise SstError("this is a built treebank, not a source", path=path, hint=hint)
        if not path.is_file() and not path.is_dir():
            raise SstError("a source must be a file or a folder", path=path, hint="Save the stream to a file first.")
        for file in _walk(path, {other.resolve() for other in others}, notes):
            notes.add("files that were named twice, read once", file.resolve() in files, where=str(file))
            files.setdefault(file.resolve(), file)
    if not files:
        raise SstError("there are no files here", path=paths[0] if paths else None, hint="Name trees, text or a table.")
    sources = [Source(file, _kind(file, encoding, as_tables), _split(file, paths)) for file in files.values()]
    return _with_classes(sources, class_per_file)


def _walk(root: Path, others: set[Path], notes: Notes) -> Iterator[Path]:
    pending = [root]
    while pending:
        path = pending.pop()
        if path.is_file() or is_release(path):
            yield path
            continue
        for child in sorted(path.iterdir(), reverse=True):
            is_ours = child.is_dir() and (has_card(child) or child.suffix == ".private")
            is_special = not child.is_file() and (child.is_symlink() or not child.is_dir())
            if _NOT_DATA.fullmatch(child.name.lower()) or is_ours or is_special:
                notes.add("files that are not data skipped", where=str(child))
            elif child.resolve() not in others:
                pending.append(child)


def _kind(path: Path, encoding: str, as_tables: bool) -> Kind:
    if path.is_dir():
        return Kind.RELEASE
    if path.suffix.lower() in TABLE_SUFFIXES:
        return Kind.TABLE
    if path.suffix.lower() in _TREE_SUFFIXES:
        return Kind.TREES
    if looks_like_trees(next(read_blocks(path, encoding=encoding), (1, ""))[1][:100_000]):
        return Kind.TREES
    return Kind.TABLE if as_tables else Kind.TEXT


def _split(file: Path, roots: Sequence[Path]) -> int:
    """By the file's name, or by a folder's between it and the source that was named."""
    folders = [folder for folder in file.parents if any(folder.is_relative_to(root) for root in roots)]
    for name in [file.name.partition(".")[0], *(folder.name for folder in folders)]:
        if (match := _SPLIT_NAME.fullmatch(name)) and match.lastindex:
            return match.lastindex - 1
    return -1


def _with_classes(sources: list[Source], forced: bool) -> list[Source]:
    """Take text files' classes from the extension, the name or the folder: the first that tells them apart.

    Unless `forced`, only names such as `neg` and `positive` are taken for classes.
    """
    texts = [source.path for source in sources if source.kind == Kind.TEXT]
    for names in (
        [path.suffix[1:] for path in texts],
        [re.split(r"[._ -]", path.stem)[-1] for path in texts if "very" not in path.stem.lower() and not forced],
        [path.parent.name for path in texts if not _SPLIT_NAME.fullmatch(path.parent.name)],
        [path.stem for path in texts],
    ):
        keys = {name_key(name) for name in names}
        if (
            len(names) == len(texts)
            and len(keys) > 1
            and "" not in keys
            and (forced or keys <= POLARITY_OF_NAME.keys())
        ):
            classes = dict(zip(texts, names, strict=True))
            return [replace(source, label=classes.get(source.path, "")) for source in sources]
    if forced:
        raise SstError("--class-per-file needs text files with different names", hint="Give one for each class.")
    return sources
