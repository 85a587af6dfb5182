"""Words to rows of the word table, and a guess for the words that have none."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from sst_toolkit import arrays
from sst_toolkit.trees.corpus import Corpus

UNKNOWN = 0
_MIN_STEM = 4
_MAX_ENDING = 4
_MAX_RELATIVES = 20
_PARTS = re.compile("[-/]")


def distinct_words(corpus: Corpus, *, lowercase: bool) -> tuple[list[str], np.ndarray]:
    """The words in order of first use, and each token's index among them."""
    encoded = (pc.utf8_lower(corpus.tokens) if lowercase else corpus.tokens).dictionary_encode()
    return encoded.dictionary.to_pylist(), arrays.to_numpy(encoded.indices)


def by_node(corpus: Corpus, token_values: np.ndarray) -> np.ndarray:
    """Each token's value at its leaf, and 0 at phrases and in one further entry, which padding (-1) finds."""
    values = np.zeros(len(corpus.node_label) + 1, np.int32)
    values[:-1][corpus.node_length == 1] = token_values
    return values


class Vocabulary:
    """Row 0 of the word table stands for any unknown word, and row i + 1 for `words[i]`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._row = {word: row for row, word in enumerate(words, 1)}

    def __contains__(self, word: str) -> bool:
        return word in self._row

    def vectors(self, words: Sequence[str], table: np.ndarray) -> np.ndarray:
        """A row for each word. An unknown word gets the mean of its relatives' rows, if it has any."""
        rows = np.array([self._row.get(word, UNKNOWN) for word in words], np.int64)
        vectors = table[rows].astype(np.float32)
        guessed, relatives, shares = [], [], []
        for index in np.flatnonzero(rows == UNKNOWN).tolist():
            groups = list(filter(None, map(self._relatives, _PARTS.split(words[index]))))
            for group in groups:
                guessed += [index] * len(group)
                relatives += group
                shares += [1 / (len(groups) * len(group))] * len(group)
        if guessed:
            indices, starts = np.unique(guessed, return_index=True)
            vectors[indices] = np.add.reduceat(table[relatives] * np.array(shares, np.float32)[:, None], starts)
        return vectors

    def _relatives(self, word: str) -> list[int]:
        """The word itself, or those that share the longest beginning with it: `dazzle` for `dazzlers`."""
        if word in self._row:
            return [self._row[word]]
        for length in range(len(word), max(_MIN_STEM, len(word) - _MAX_ENDING) - 1, -1):
            first = bisect_left(self._sorted, stem := word[:length])
            following = self._sorted[first : first + _MAX_RELATIVES]
            if following and following[0].startswith(stem):
                return [self._row[known] for known in following if known.startswith(stem)]
        return []

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.words)
