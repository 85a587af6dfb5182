"""The stage of a build that turns documents into parsed sentences and rows of the `documents` config."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from sst_toolkit import arrays
from sst_toolkit.building.parsed_trees import Forest
from sst_toolkit.building.reading import Reading
from sst_toolkit.errors import SstError
from sst_toolkit.formats.records import Document, TextVotes
from sst_toolkit.limits import MAX_TOKEN_CHARS, MAX_TREE_TOKENS
from sst_toolkit.progress import Progress, silent
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.tokenization import split_sentences, split_tokens, tokenize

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
class Parsed:
    """All trees of a build, the texts that `forest.document` refers to, and the votes on texts for the ledger."""

    forest: Forest
    texts: list[Text]
    votes: TextVotes


def parse_sources(reading: Reading, parser: Parser | None, progress: Progress = silent) -> Parsed:
    """Give every text that was read its trees, after those that were trees already."""
    parts = [
        Forest.of(
            batch.corpus,
            batch.source.split if batch.split is None else batch.split,
            batch.source.path,
            texts=batch.texts,
        )
        for batch in reading.trees
    ]
    # The forest will hold a copy of them.
    reading.trees.clear()
    stage = _TextStage(reading, parser)
    parts += stage.run(progress)
    if not parts:
        raise reading.nothing_to_build()
    return Parsed(Forest.concat(parts), stage.texts, dict(stage.votes))


def split_document(document: Document) -> list[tuple[str, list[str]]]:
    """Each sentence as it was written, and its tokens, under the options of the document's source."""
    if document.trees is not None:
        token_lists = document.trees.token_lists()
        return list(zip(document.sentence_texts or map(" ".join, token_lists), token_lists, strict=True))
    if document.tokens is not None:
        sentences = [(document.text, document.tokens)]
    elif document.source.options.tokenized:
        sentences = [(" ".join(tokens), tokens) for tokens in map(split_tokens, document.text.split("\n"))]
    else:
        sentences = [(sentence, tokenize(sentence)) for sentence in split_sentences(document.text)]
    for _, tokens in sentences:
        if len(tokens) > MAX_TREE_TOKENS:
            raise document.error(f"a sentence has more than the limit of {MAX_TREE_TOKENS:,} tokens", "Split it.")
        if max(map(len, tokens), default=0) > MAX_TOKEN_CHARS:
            raise document.error(f"a token is longer than the limit of {MAX_TOKEN_CHARS:,} characters", "Shorten it.")
    return [sentence for sentence in sentences if sentence[1]]


@dataclass
class _TextStage:
    reading: Reading
    parser: Parser | None
    texts: list[Text] = field(default_factory=list)
    votes: TextVotes = field(default_factory=lambda: defaultdict(list))

    def run(self, progress: Progress) -> Iterator[Forest]:
        batch: list[tuple[int, str, list[str], int]] = []
        batch_tokens, had_trees = 0, False
        for done, item in enumerate(self.reading.documents):
            if done % 100 == 0:
                progress("Parsing texts", done + 1, len(self.reading.documents))
            document = item.document
            sentences = split_document(document)
            tokens = [token for _, tokens in sentences for token in tokens]
            if not tokens:
                self.reading.notes.add("rows with no text skipped", where=document.place)
                continue
            key = xxh3_64_intdigest(" ".join(tokens).encode())
            for value, cell in item.votes:
                self.votes[cell.path].append((key, value, cell))
            if not item.is_kept:
                continue
            # A batch goes to the parser whole or not at all.
            if batch and (batch_tokens >= _BATCH_TOKENS or had_trees != (document.trees is not None)):
                yield self._forest(batch)
                batch, batch_tokens = [], 0
            # A text of one sentence is that sentence's root phrase, so its label is the root's too.
            root_label = item.label if len(sentences) == 1 else UNLABELLED
            batch += [(len(self.texts), sentence, tokens, root_label) for sentence, tokens in sentences]
            batch_tokens, had_trees = batch_tokens + len(tokens), document.trees is not None
            self.texts.append(Text(document, key, len(tokens), item.label, item.counts, item.top_label))
        if batch:
            yield self._forest(batch)

    def _forest(self, batch: list[tuple[int, str, list[str], int]]) -> Forest:
        indices, sentences, token_lists, root_labels = zip(*batch, strict=True)
        documents = [text.document for text in self.texts[indices[0] : indices[-1] + 1]]
        path = documents[0].source.path
        if given := [document.trees for document in documents if document.trees is not None]:
            trees = Corpus.concat(given)
            labels = trees.node_label.copy()
        else:
            trees = self._parse(token_lists, path)
            labels = np.full(len(trees.node_label), UNLABELLED)
        labels[trees.roots] = np.where(np.equal(root_labels, UNLABELLED), labels[trees.roots], root_labels)
        splits = [self.texts[index].document.split for index in indices]
        return Forest.of(trees.with_labels(labels), splits, path, texts=arrays.strings(sentences), documents=indices)

    def _parse(self, token_lists: Sequence[list[str]], path: Path) -> Corpus:
        if self.parser is None:
            raise SstError(
                "text needs a parser", path=path, hint="Pass parser=sst_models.load_parser(), or give trees."
            )
        trees = self.parser(token_lists)
        if trees.tree_length.tolist() != [len(tokens) for tokens in token_lists]:
            raise SstError("the parser changed the sentences' tokens", hint="It must give one tree over each list.")
        return trees
