"""Writing the layout of SST's original release."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import IO

import numpy as np

from sst_toolkit import arrays
from sst_toolkit.errors import SstError
from sst_toolkit.formats import release
from sst_toolkit.progress import Notes, Progress
from sst_toolkit.treebank.reader import Treebank, shard_corpus
from sst_toolkit.treebank.schema import SPLITS
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.escapes import bare_brackets
from sst_toolkit.trees.phrases import distinct, node_keys, parse_ids


def write_release(bank: Treebank, create: Callable[[str], IO[bytes]], notes: Notes, progress: Progress) -> None:
    """The layout has one score for each phrase. A label with no score is written as the middle of its class."""
    if not bank.scheme.is_slider:
        raise SstError("the release layout holds slider scores, not categories", path=bank.path, hint="Export ptb.")
    phrases = _PhraseScores(bank)
    tokens, parents, dictionary = (create(name) for name in (release.TOKENS, release.PARENTS, release.DICTIONARY))
    sentences, splits, scores = (create(name) for name in (release.SENTENCES, release.SPLITS, release.SCORES))
    sentences.write(b"sentence_index\tsentence\n")
    splits.write(b"sentence_index,splitset_label\n")
    scores.write(b"phrase ids|sentiment values\n")
    number = 0
    for split in bank.splits:
        for shard in bank.shards("sentences", split, ["ptb", "tokens"]):
            progress("Exporting", number, sum(bank.card.rows["sentences"].values()))
            trees = shard_corpus(shard)
            leaves = arrays.strings(leaf.replace("|", release.BAR_ESCAPE) for leaf in trees.leaves.to_pylist())
            spelled = Corpus(
                bare_brackets(leaves), leaves, trees.token_offsets, trees.node_start, trees.node_end, trees.node_label
            )
            for words, pointers in zip(spelled.token_lists(), _parent_pointers(trees), strict=True):
                number += 1
                tokens.write(f"{'|'.join(words)}\n".encode())
                parents.write(f"{pointers}\n".encode())
                sentences.write(f"{number}\t{' '.join(words)}\n".encode())
                splits.write(f"{number},{release.SPLIT_CODES[SPLITS.index(split)]}\n".encode())
            for phrase_number, text, score in phrases.take_new(trees, spelled, notes):
                dictionary.write(f"{text}|{phrase_number}\n".encode())
                if not np.isnan(score):
                    scores.write(f"{phrase_number}|{score:.5g}\n".encode())


class _PhraseScores:
    def __init__(self, bank: Treebank) -> None:
        self._keys = distinct(
            np.concatenate([parse_ids(rows[0]) for rows in bank.shards("phrases", None, ["phrase_id"])])
        )
        self._scores = np.full(len(self._keys), np.nan)
        self._labels = np.full(len(self._keys), UNLABELLED, np.int16)
        self._written = np.zeros(len(self._keys), bool)
        self._count = 0
        edges = np.array([0, *map(float, bank.scheme.cuts), 1])
        for rows in bank.shards("phrases", None, ["phrase_id", "label", "score"]):
            labels, scores = arrays.to_numpy(rows["label"]), arrays.to_numpy(rows["score"])
            fits = arrays.to_numpy(rows["score"].is_valid()) & (bank.scheme.score_classes(scores) == labels)
            index = arrays.find(self._keys, parse_ids(rows["phrase_id"]))
            new = (labels != UNLABELLED) & (self._labels[index] == UNLABELLED)
            self._labels[index[new]] = labels[new]
            self._scores[index[new]] = np.where(fits, scores, (edges[labels] + edges[labels + 1]) / 2)[new]

    def take_new(self, trees: Corpus, spelled: Corpus, notes: Notes) -> Iterator[tuple[int, str, float]]:
        """The number, text and score of each phrase that no earlier shard had."""
        index = arrays.find(self._keys, node_keys(trees))
        differing = np.count_nonzero(self._labels[index] != trees.node_label)
        notes.add("nodes that take their phrase's label in place of their own", differing)
        nodes = np.sort(np.unique(index, return_index=True)[1])
        nodes = nodes[~self._written[index[nodes]]]
        self._written[index[nodes]] = True
        numbers = range(self._count, self._count + len(nodes))
        self._count += len(nodes)
        return zip(numbers, spelled.node_texts(nodes).to_pylist(), self._scores[index[nodes]].tolist(), strict=True)


def _parent_pointers(trees: Corpus) -> Iterator[str]:
    """Each tree's line: words are numbered from 1, other nodes follow in post-order, and the root's parent is 0."""
    tree, is_word = trees.node_tree, trees.node_length == 1
    phrases_so_far = np.cumsum(~is_word) - (trees.token_offsets[tree] - tree)
    number = np.where(is_word, trees.node_end, trees.tree_length[tree] + phrases_so_far)
    pointers = np.zeros(len(number), np.int64)
    for child in trees.children():
        pointers[(trees.node_offsets[tree] + number - 1)[child[~is_word]]] = number[~is_word]
    cells = list(map(str, pointers.tolist()))
    return ("|".join(cells[start:end]) for start, end in pairwise(trees.node_offsets.tolist()))
