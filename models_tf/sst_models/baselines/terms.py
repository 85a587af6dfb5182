"""Counting lower-cased words and word pairs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from sst_models.data.word_vectors import list_words, load_vectors
from sst_toolkit import arrays
from sst_toolkit.trees.corpus import Corpus

# Words that training never sees keep their pretrained vectors, up to this many.
_SOURCE_WORDS = 50_000


@dataclass(frozen=True)
class Terms:
    """A model's columns. A pair is its words joined by a space, and a lexicon's category starts with one.

    Attributes:
        lexicon: Words that count as their categories instead of as themselves.
    """

    names: Sequence[str]
    lexicon: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        *,
        pairs: bool = False,
        vectors: str | None = None,
        lexicon: Mapping[str, Sequence[str]] | None = None,
    ) -> "Terms":
        unnamed = cls([], lexicon or {})
        names = [term for terms in unnamed._word_terms(corpus) for term in terms]
        if pairs:
            names += [term for terms in _pair_terms(corpus) for term in terms]
        if vectors:
            names += map(str.lower, list_words(vectors, limit=_SOURCE_WORDS))
        return cls(list(dict.fromkeys(names)), unnamed.lexicon)

    def words(self, corpus: Corpus) -> sparse.csr_array:
        """[tokens, terms]: what each token counts as."""
        return self._matrix(self._word_terms(corpus))

    def pairs(self, corpus: Corpus) -> sparse.csr_array:
        """[tokens, terms]: the pair that each token begins."""
        return self._matrix(_pair_terms(corpus))

    def knows(self, word: str) -> bool:
        return word.lower() in self._column or word.lower() in self.lexicon

    def unit_vectors(self, source: str, dim: int) -> np.ndarray:
        """Each term's pretrained vector, scaled to a mean length of one."""
        vectors, found = load_vectors(source, self.names, dim=dim)
        return vectors / (np.linalg.norm(vectors[found], axis=1).mean() or 1)

    @cached_property
    def _column(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def _word_terms(self, corpus: Corpus) -> Iterable[Sequence[str]]:
        for word in map(str.lower, corpus.tokens.to_pylist()):
            yield [f" {category}" for category in self.lexicon[word]] if word in self.lexicon else [word]

    def _matrix(self, token_terms: Iterable[Sequence[str]]) -> sparse.csr_array:
        rows = [[self._column[term] for term in terms if term in self._column] for terms in token_terms]
        columns = np.array([column for row in rows for column in row], np.int64)
        return _ones(columns, np.array([len(row) for row in rows], np.int64), len(self.names))


def span_sums(starts: np.ndarray, sizes: np.ndarray, token_rows: sparse.csr_array) -> sparse.csr_array:
    """Add up the rows of each run of tokens."""
    return _ones(arrays.ranges(starts, sizes), sizes, token_rows.shape[0]) @ token_rows


def shares(counts: sparse.csr_array, totals: np.ndarray) -> sparse.csr_array:
    return sparse.diags_array(1 / totals.astype(np.float32)) @ counts


def _ones(columns: np.ndarray, row_sizes: np.ndarray, width: int) -> sparse.csr_array:
    # liblinear takes only 32-bit indices.
    parts = np.ones(len(columns), np.float32), columns.astype(np.int32), arrays.offsets_of(row_sizes).astype(np.int32)
    return sparse.csr_array(parts, (len(row_sizes), width))


def _pair_terms(corpus: Corpus) -> Iterable[Sequence[str]]:
    for tokens in corpus.token_lists():
        yield from ([f"{first} {second}".lower()] for first, second in pairwise(tokens))
        yield []
