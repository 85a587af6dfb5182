"""The labels of the words that training saw.

A word is judged once, out of context, so its label holds wherever it turns up. A transformer, which reads it in
context, is surer of a word that it has never seen than a table is, and less sure of the others.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sst_models.encoder.spans import Spans

# Enough to decide the class, and not so much that the others become impossible.
_TRUST = 0.75


@dataclass(frozen=True)
class WordMemory:
    words: Sequence[str]
    distribution: np.ndarray  # float16 [words, classes]

    @classmethod
    def empty(cls, classes: int) -> "WordMemory":
        return cls([], np.zeros((0, classes), np.float16))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def taught(self, spans: Spans, target: np.ndarray) -> "WordMemory":
        """With the words among the spans, each with the mean of its targets, in place of what was known of it."""
        places, words = spans.words()
        counts = Counter(words)
        rows = {word: row for row, word in enumerate(counts)}
        sums = np.zeros((len(rows), target.shape[1]))
        np.add.at(sums, [rows[word] for word in words], target[places])
        kept = [word for word in self.words if word not in rows]
        means = sums / np.array(list(counts.values()))[:, None]
        distribution = np.concatenate([self.distribution[[self._rows[word] for word in kept]], means])
        return WordMemory([*kept, *rows], distribution.astype(np.float16))

    def blend(self, spans: Spans, probabilities: np.ndarray) -> None:
        """Move the probabilities of the known words towards their labels, in place."""
        places, words = spans.words()
        rows = np.array([self._rows.get(word, -1) for word in words], np.int64)
        known, remembered = places[rows >= 0], self.distribution[rows[rows >= 0]].astype(np.float32)
        remembered /= remembered.sum(axis=1, keepdims=True)
        probabilities[known] = _TRUST * remembered + (1 - _TRUST) * probabilities[known]
