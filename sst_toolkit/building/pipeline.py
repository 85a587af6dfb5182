"""Building a treebank: read, parse, split, label, write."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sst_toolkit.building.carry_over import carry_over, stored_scheme, uncounted_documents
from sst_toolkit.building.parsing import Parsed, Parser, parse_sources
from sst_toolkit.building.reading import Reading, read_sources
from sst_toolkit.building.sharding import Assembly
from sst_toolkit.building.splits import fold_shares, parse_shares
from sst_toolkit.building.summary import ReadingSummary, summarize
from sst_toolkit.errors import SstError
from sst_toolkit.formats.options import ReadingOptions
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Notes, Progress, silent
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.card import Card, has_card
from sst_toolkit.treebank.editing import VoteRecord
from sst_toolkit.treebank.label_columns import Labeller
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.writer import check_destination, rewriting
from sst_toolkit.votes.aggregation import Aggregation, Aggregator

Paths = StrPath | Sequence[StrPath]


@dataclass(frozen=True, repr=False)
class BuiltTreebank(Treebank):
    """A treebank that was just built, with what the build skipped or changed, and what it took the sources for."""

    notes: Notes
    read: ReadingSummary


def build_treebank(
    sources: Paths,
    output: StrPath,
    *,
    votes: Paths = (),
    scheme: Scheme | StrPath | None = None,
    split: str | None = None,
    folds: int | None = None,
    seed: int | None = None,
    smoothing: float | None = None,
    parser: Parser | None = None,
    aggregator: Aggregator | None = None,
    on_read: Callable[[ReadingSummary], None] | None = None,
    progress: Progress = silent,
    **reading_options: Any,
) -> BuiltTreebank:
    """Write a treebank from files or folders of trees, text or tables, or from SST's release folder.

    The options are those of `sst build-treebank`. A treebank at `output` is replaced atomically and keeps its votes.

    Args:
        parser: Needed for text; `sst_models.load_parser()` gives the built-in one.
        aggregator: Needed to rebuild a treebank whose method is not the default; `sst_annotate.estimate` is one.
        on_read: Told what was read, before the texts are parsed and anything is written.
        reading_options: `text_column`, `label_column`, `encoding` and the other fields of `ReadingOptions`.
    """
    folder = Path(output)
    check_destination(folder)
    shares = parse_shares(split) if split else None
    _check_numbers(folds, smoothing)

    reading = _read(sources, folder, votes, scheme, reading_options, progress)
    summary = summarize(reading, parser if on_read else None)
    if on_read:
        on_read(summary)
    parsed = parse_sources(reading, parser, progress)
    assembly = Assembly(
        parsed.forest, parsed.texts, shares=shares, folds=folds, seed=seed or 0, notes=reading.notes, progress=progress
    )
    card = _new_card(reading, split, folds, seed or 0, smoothing or 0)
    card = _write(folder, card, reading, parsed, assembly, aggregator, progress)
    return BuiltTreebank(folder, card, reading.notes, summary)


def preview_treebank(
    sources: Paths,
    output: StrPath | None = None,
    *,
    votes: Paths = (),
    scheme: Scheme | StrPath | None = None,
    parser: Parser | None = None,
    progress: Progress = silent,
    **reading_options: Any,
) -> ReadingSummary:
    """Say what `build_treebank` would take the sources for, and write nothing. This is its `--dry-run`."""
    folder = None if output is None else Path(output)
    return summarize(_read(sources, folder, votes, scheme, reading_options, progress), parser)


def _read(
    sources: Paths,
    folder: Path | None,
    votes: Paths,
    scheme: Scheme | StrPath | None,
    given: dict[str, Any],
    progress: Progress,
) -> Reading:
    options, old = ReadingOptions.of(**given), _existing(folder) if folder else None
    return read_sources(
        sources, options, votes=votes, scheme=scheme, stored_scheme=stored_scheme(old), progress=progress
    )


def _new_card(reading: Reading, split: str | None, folds: int | None, seed: int, smoothing: float) -> Card:
    settings: dict[str, Any] = {"split": split, "folds": folds}
    settings |= {"tokenized": reading.options.tokenized, "min_votes": reading.min_votes}
    settings = {name: value for name, value in settings.items() if value} | ({"seed": seed} if split or folds else {})
    aggregation = replace(Aggregation.default(reading.scheme), smoothing=float(smoothing))
    # The notes that follow depend on the votes stored before, so they stay out of the card.
    notes = dict(reading.notes.counts)
    return Card(reading.scheme, aggregation, sources=reading.fingerprints(), settings=settings, notes=notes)


def _write(
    folder: Path,
    card: Card,
    reading: Reading,
    parsed: Parsed,
    assembly: Assembly,
    aggregator: Aggregator | None,
    progress: Progress,
) -> Card:
    scheme, notes, vote_files = reading.scheme, reading.notes, reading.vote_files
    with rewriting(folder) as writer:
        old = _existing(folder)
        card, record = carry_over(card, old), VoteRecord(folder, old)
        if vote_files.tables or vote_files.raw_scores:
            progress("Reading votes", 0, None)
            vote_files.store(record, scheme, assembly.known_keys(), reading.dictionaries)
        vote_files.store_text_votes(record, parsed.votes)
        if old:
            if old.card.settings.get("split") and not card.settings.get("split"):
                notes.add(f"earlier --split {old.card.settings['split']} not repeated, so trees went to train")
            lost = uncounted_documents(old, assembly.counted_keys(), scheme)
            notes.add("texts with vote counts that are no longer built (see withdrawn_documents)", len(lost))
            writer.add("withdrawn_documents", "train", lost)
        labeller = Labeller(record.ledger.votes, scheme, card.aggregation, aggregator)
        assembly.write(writer, labeller, reading.dictionaries)
        record.stage(writer)
        return writer.commit(card).card


def _existing(folder: Path) -> Treebank | None:
    return Treebank.open(folder) if has_card(folder) else None


def _check_numbers(folds: int | None, smoothing: float | None) -> None:
    if folds is not None:
        fold_shares(folds)
    if not 0 <= (smoothing or 0) < math.inf:
        raise SstError("--smoothing must be 0 or more", hint="Correct the option.")
