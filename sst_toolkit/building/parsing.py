"""The stage of a build that turns documents into parsed sentences and rows of the `documents` config."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from sst_toolkit import arrays
from sst_toolkit.building.document_labels import CellReader, count_column_classes
from sst_toolkit.building.documents import Document
from sst_toolkit.building.parsed_trees import Forest
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Notes, Progress
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import UNLABELLED, Corpus

Parser = Callable[[Sequence[Sequence[str]]], Corpus]
"""Gives a binary tree for each list of tokens."""

_BATCH_TOKENS = 50_000


@dataclass(slots=True)
class Text:
    """A document that goes into the treebank."""

    document: Document
    key: int
    n_tokens: int
    label: int
    counts: list[int]
    top_label: int


@dataclass
class TextStage:
    """Keeps the documents that have words and enough votes.

    Attributes:
        texts: Those that were kept.
        votes: Single votes for the ledger, as the key, value and worker of each, by file. Votes for categories that
            name no worker are not here: their counts say all there is to say.
    """

    scheme: Scheme
    vote_columns: Sequence[str]
    min_votes: int
    tokenized: bool
    notes: Notes
    texts: list[Text] = field(default_factory=list)
    votes: dict[Path, list[tuple[int, int, str]]] = field(default_factory=lambda: defaultdict(list))

    def run(self, documents: Sequence[Document], parser: Parser | None, progress: Progress) -> Iterator[Forest]:
        if documents and parser is None:
            hint = "Pass parser=sst_models.load_parser(), or give trees."
            raise SstError("text needs a parser", path=documents[0].source.path, hint=hint)
        cells = CellReader(self.scheme, self.notes)
        classes = count_column_classes(self.scheme, self.vote_columns) if len(self.vote_columns) > 1 else []
        batch: list[tuple[int, str, list[str], int]] = []
        batch_tokens = 0
        for done, document in enumerate(documents, 1):
            sentences = document.sentences(tokenized=self.tokenized)
            if text := self._admit(document, [token for _, tokens in sentences for token in tokens], cells, classes):
                # A text of one sentence is that sentence's root phrase, so its label is the root's too.
                root_label = text.label if len(sentences) == 1 else UNLABELLED
                batch += [(len(self.texts), sentence, tokens, root_label) for sentence, tokens in sentences]
                batch_tokens += text.n_tokens
                self.texts.append(text)
            if parser and batch and (batch_tokens >= _BATCH_TOKENS or done == len(documents)):
                yield self._parse(batch, parser)
                batch, batch_tokens = [], 0
            if done % 100 == 1:
                progress("Parsing texts", done, len(documents))

    def _admit(self, document: Document, tokens: list[str], cells: CellReader, classes: list[int]) -> Text | None:
        if not tokens:
            self.notes.add("rows with no text skipped", where=document.place)
            return None
        key = xxh3_64_intdigest(" ".join(tokens).encode())
        counts, all_counts = [0] * len(self.scheme.classes), [0] * len(self.scheme.classes)
        for label, count in zip(classes, document.counts or (), strict=False):
            counts[label] = all_counts[label] = count
        for value, cell in cells.votes(document.votes):
            label = int(self.scheme.vote_classes(value))
            all_counts[label] += 1
            if cell.worker.strip() or self.scheme.is_slider:
                self.votes[cell.path].append((key, value, cell.worker))
            else:
                counts[label] += 1
        if sum(all_counts) < self.min_votes:
            self.notes.add(f"texts with fewer than {self.min_votes} votes skipped", where=document.place)
            return None
        label = counts.index(max(counts)) if any(counts) else cells.label(document.label)
        top_label = all_counts.index(max(all_counts)) if any(all_counts) else label
        return Text(document, key, len(tokens), label, counts, top_label)

    def _parse(self, batch: list[tuple[int, str, list[str], int]], parser: Parser) -> Forest:
        indices, sentences, token_lists, root_labels = zip(*batch, strict=True)
        trees = parser(token_lists)
        if trees.tree_length.tolist() != [len(tokens) for tokens in token_lists]:
            raise SstError("the parser changed the sentences' tokens", hint="It must give one tree over each list.")
        labels = np.full(len(trees.node_label), UNLABELLED)
        labels[trees.roots] = root_labels
        splits = [self.texts[index].document.source.split for index in indices]
        path = self.texts[indices[0]].document.source.path
        return Forest.of(trees.with_labels(labels), splits, path, texts=arrays.strings(sentences), documents=indices)
