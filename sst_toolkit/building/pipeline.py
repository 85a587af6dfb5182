"""Building a treebank: read, parse, split, label, write."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sst_toolkit.building.carry_over import carry_over, choose_scheme, uncounted_documents
from sst_toolkit.building.documents import Columns, read_documents
from sst_toolkit.building.parsed_trees import Forest
from sst_toolkit.building.parsing import Parser, TextStage
from sst_toolkit.building.sharding import Assembly
from sst_toolkit.building.sources import Kind, Source, find_sources
from sst_toolkit.building.splits import fold_shares, parse_shares
from sst_toolkit.building.vote_files import VoteFiles
from sst_toolkit.errors import SstError
from sst_toolkit.formats.release import Dictionary, read_dictionary, read_release
from sst_toolkit.formats.vote_tables import add_votes
from sst_toolkit.io.files import StrPath, as_paths, file_sha256
from sst_toolkit.progress import Notes, Progress, silent
from sst_toolkit.scheme import Scheme, load_scheme
from sst_toolkit.treebank.card import Card, has_card
from sst_toolkit.treebank.editing import VoteRecord
from sst_toolkit.treebank.label_columns import Labeller
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.writer import check_destination, rewriting
from sst_toolkit.trees.ptb import iter_trees
from sst_toolkit.votes.aggregation import Aggregation, Aggregator
from sst_toolkit.votes.identity import Unnamed

DEFAULT_MIN_VOTES = 4
_MAX_LISTED_FILES = 100


@dataclass(frozen=True, repr=False)
class BuiltTreebank(Treebank):
    """A treebank that was just built, with what the build skipped or changed."""

    notes: Notes


def build_treebank(
    sources: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    votes: StrPath | Sequence[StrPath] = (),
    scheme: Scheme | StrPath | None = None,
    split: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    tokenized: bool = False,
    allow_missing: bool = False,
    text_column: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    vote_columns: Sequence[str] = (),
    class_per_file: bool = False,
    min_votes: int | None = None,
    smoothing: float = 0.0,
    parser: Parser | None = None,
    aggregator: Aggregator | None = None,
    progress: Progress = silent,
) -> BuiltTreebank:
    """Write a treebank from files or folders of trees, text or tables, or from SST's release folder.

    The options are those of `sst build-treebank`. A treebank at `output` is replaced atomically and keeps its votes.

    Args:
        parser: Needed for text; `sst_models.load_parser()` gives the built-in one.
        aggregator: Needed to rebuild a treebank whose method is not the default; `sst_annotate.estimate` is one.
    """
    folder, vote_paths, notes = Path(output), as_paths(votes), Notes()
    check_destination(folder)
    shares = parse_shares(split) if split else None
    _check_numbers(folds, min_votes, smoothing)
    columns = Columns(text_column, id_column, label_column, tuple(vote_columns))
    found = find_sources(
        as_paths(sources),
        others=vote_paths,
        encoding=encoding,
        as_tables=columns != Columns(),
        class_per_file=class_per_file,
        notes=notes,
    )

    progress("Reading", 0, None)
    text_sources = [source for source in found if source.kind in (Kind.TEXT, Kind.TABLE)]
    if columns != Columns() and not text_sources:
        raise SstError("columns were named, but no source is a table", hint="Leave the column options out.")
    documents = read_documents(
        text_sources, replace(columns, votes=()) if vote_paths else columns, encoding=encoding, notes=notes
    )
    vote_files = VoteFiles(encoding, allow_missing, notes)
    for path in vote_paths:
        vote_files.read(path, documents, columns)
    if scheme is None:
        scheme = choose_scheme(_existing(folder), documents, columns.votes)
    scheme = load_scheme(scheme)
    has_tallies = bool(columns.votes) or any(document.votes for document in documents)
    min_votes = (DEFAULT_MIN_VOTES if min_votes is None else min_votes) if has_tallies else 0

    dictionaries: list[Dictionary] = []
    stage = TextStage(scheme, columns.votes, min_votes, tokenized, notes)
    parts = [
        *_read_trees(found, scheme, dictionaries, encoding, allow_missing, notes, progress),
        *stage.run(documents, parser, progress),
    ]
    if not parts:
        skipped = "".join(f"; {what}: {count:,}" for what, count in notes.counts.items())
        hint = "Lower --min-votes." if has_tallies and documents else "Check that this is the right file."
        raise SstError(f"there is nothing to build from{skipped}", path=found[0].path, hint=hint)
    forest = Forest.concat(parts)
    del parts
    assembly = Assembly(forest, stage.texts, shares=shares, folds=folds, seed=seed, notes=notes, progress=progress)

    settings: dict[str, Any] = {"split": split, "folds": folds, "tokenized": tokenized, "min_votes": min_votes}
    settings = {name: value for name, value in settings.items() if value} | ({"seed": seed} if split or folds else {})
    aggregation = replace(Aggregation.default(scheme), smoothing=float(smoothing))
    # The notes that follow depend on the votes stored before, so they stay out of the card.
    card = Card(scheme, aggregation, sources=_describe(found, vote_paths), settings=settings, notes=dict(notes.counts))
    with rewriting(folder) as writer:
        old = _existing(folder)
        card, record = carry_over(card, old), VoteRecord(folder, old)
        if vote_files.tables or vote_files.raw_scores:
            progress("Reading votes", 0, None)
            vote_files.store(record, scheme, assembly.known_keys(), dictionaries)
        for path, rows in stage.votes.items():
            keys, values, workers = zip(*rows, strict=True)
            add_votes(np.array(keys, np.uint64), np.array(values), workers, record, notes, path, Unnamed.REVISED)
        if old:
            if old.card.settings.get("split") and not split:
                notes.add(f"earlier --split {old.card.settings['split']} not repeated, so trees went to train")
            lost = uncounted_documents(old, assembly.counted_keys(), scheme)
            notes.add("texts with vote counts that are no longer built (see withdrawn_documents)", len(lost))
            writer.add("withdrawn_documents", "train", lost)
        assembly.write(writer, Labeller(record.ledger.votes, scheme, card.aggregation, aggregator), dictionaries)
        record.stage(writer)
        return BuiltTreebank(folder, writer.commit(card).card, notes)


def _existing(folder: Path) -> Treebank | None:
    return Treebank.open(folder) if has_card(folder) else None


def _check_numbers(folds: int | None, min_votes: int | None, smoothing: float) -> None:
    if folds is not None:
        fold_shares(folds)
    if (min_votes or 0) < 0 or not 0 <= smoothing < math.inf:
        raise SstError("--min-votes and --smoothing must be 0 or more", hint="Correct the option.")


def _read_trees(
    sources: Sequence[Source],
    scheme: Scheme,
    dictionaries: list[Dictionary],
    encoding: str,
    allow_missing: bool,
    notes: Notes,
    progress: Progress,
) -> Iterator[Forest]:
    """Yield the sources that are trees already, and add each release's dictionary to `dictionaries`."""
    done = 0
    for source in sources:
        if source.kind == Kind.RELEASE:
            dictionary = read_dictionary(source.path, encoding, notes)
            dictionaries += [dictionary] if dictionary else []
            yield from read_release(
                source.path, dictionary, scheme, encoding=encoding, allow_missing=allow_missing, notes=notes
            )
        elif source.kind == Kind.TREES:
            for trees in iter_trees(source.path, encoding=encoding, classes=len(scheme.classes), notes=notes):
                progress("Reading trees", done := done + len(trees), None)
                yield Forest.of(trees, source.split, source.path)


def _describe(sources: Sequence[Source], vote_paths: Sequence[Path]) -> list[dict[str, str]]:
    files = [
        file
        for source in sources
        for file in (sorted(source.path.glob("*.txt")) if source.kind == Kind.RELEASE else [source.path])
    ]
    # Vote files are often named after the worker who filled them in, and the card is published.
    names = [*(file.name for file in files), *("votes" for _ in vote_paths)]
    hashes = [file_sha256(file) for file in [*files, *vote_paths]]
    if len(names) > _MAX_LISTED_FILES:
        names, hashes = [f"{len(names):,} files"], [hashlib.sha256("".join(hashes).encode()).hexdigest()]
    return [{"name": name, "sha256": digest} for name, digest in zip(names, hashes, strict=True)]
