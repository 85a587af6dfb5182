"""The vote files of a build: plain tables, tables that name documents, and SST's raw scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys
from sst_toolkit.building.documents import is_keyed_by_document, join_names, join_votes
from sst_toolkit.errors import SstError
from sst_toolkit.formats.options import ReadingOptions
from sst_toolkit.formats.records import Document, TextVotes
from sst_toolkit.formats.release import DICTIONARY, Dictionary, is_raw_scores, read_dictionary, read_raw_scores
from sst_toolkit.formats.vote_tables import VOTE_COLUMNS, add_vote_table, add_votes
from sst_toolkit.io.tables import Table, read_table
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.editing import VoteRecord
from sst_toolkit.votes.identity import Unnamed

_UNKNOWN_HINT = "Check the cell, or pass --allow-missing to keep such votes until a tree has their phrase."


@dataclass
class VoteFiles:
    """Read before the trees, so that a bad file fails early, and stored once the phrases are known."""

    encoding: str
    allow_missing: bool
    notes: Notes
    tables: list[Table] = field(default_factory=list)
    raw_scores: list[Path] = field(default_factory=list)

    def read(self, path: Path, documents: Sequence[Document], options: ReadingOptions) -> None:
        if is_raw_scores(path, self.encoding):
            self.raw_scores.append(path)
            return
        expect = [*VOTE_COLUMNS, *options.vote_columns, *options.rater_columns, *join_names(options)]
        table = read_table(path, expect=expect, encoding=self.encoding, notes=self.notes)
        if is_keyed_by_document(table, options):
            join_votes(documents, table, options, self.notes)
        else:
            self.tables.append(table)

    def store_text_votes(self, record: VoteRecord, votes: TextVotes) -> None:
        """Store the single votes that came beside whole texts."""
        for path, rows in votes.items():
            keys, values, cells = zip(*rows, strict=True)
            workers = [cell.worker for cell in cells]
            add_votes(np.array(keys, np.uint64), np.array(values), workers, record, self.notes, path, Unnamed.REVISED)

    def store(self, record: VoteRecord, scheme: Scheme, known: Keys, dictionaries: Sequence[Dictionary]) -> None:
        # A build names its sources anew each time, so a table that resembles a stored one is its new version.
        for table in self.tables:
            add_vote_table(
                table,
                record,
                scheme,
                known,
                self.notes,
                unnamed=Unnamed.REVISED,
                allow_unknown=self.allow_missing,
                unknown_hint=_UNKNOWN_HINT,
            )
        for path in self.raw_scores:
            dictionary = dictionaries[0] if dictionaries else read_dictionary(path.parent, self.encoding, self.notes)
            if dictionary is None:
                cause = f"these rows have no header, so they are raw scores, whose phrases are in a {DICTIONARY}"
                hint = "Put that file beside this one. A plain table needs the header phrase,value."
                raise SstError(cause, path=path, hint=hint)
            ids, values = read_raw_scores(path, scheme, encoding=self.encoding)
            by_id = np.argsort(dictionary.ids)
            entries = arrays.find(dictionary.ids[by_id].astype(np.uint64), ids.astype(np.uint64))
            found = entries >= 0
            self.notes.add(f"votes whose id is not in {DICTIONARY} skipped", np.count_nonzero(~found), where=str(path))
            phrases = dictionary.keys[by_id[entries[found]]]
            add_votes(phrases, values[found], None, record, self.notes, path, Unnamed.REVISED)
