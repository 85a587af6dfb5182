"""Word vectors as sums of table rows: one for the word and, optionally, one for each of its beginnings."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from sst_models.autoencoder.settings import Settings
from sst_models.data.word_vectors import list_words, load_vectors
from sst_toolkit import arrays
from sst_toolkit.trees.corpus import Corpus

_PREFIX_LENGTHS = range(3, 8)
# Words that training never sees keep their pretrained vectors, up to this many.
_SOURCE_WORDS = 50_000


def _row_names(word: str, *, prefixes: bool) -> list[str]:
    """`film` has the rows "film", "fil " and "film ". No token holds a space, so a prefix is never taken for one."""
    return [word, *(f"{word[:length]} " for length in _PREFIX_LENGTHS if prefixes and length <= len(word))]


def _lower(words: Iterable[str]) -> list[str]:
    return [word.lower() for word in words]


def initial_table(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    """The rows' names and their starting values [rows, dim]."""
    words = _lower(pc.unique(corpus.tokens).to_pylist())
    names = [name for word in words for name in _row_names(word, prefixes=settings.prefixes)]
    if settings.vectors:
        names += _lower(list_words(settings.vectors, limit=_SOURCE_WORDS))
    names = list(dict.fromkeys(names))
    table = settings.word_scale * rng.standard_normal((len(names), settings.dim), np.float32)
    if settings.vectors:
        rows = np.flatnonzero([not name.endswith(" ") for name in names])
        vectors, found = load_vectors(settings.vectors, [names[row] for row in rows], dim=settings.dim)
        typical_length = np.linalg.norm(vectors[found], axis=1).mean() or 1.0
        table[rows[found]] = vectors[found] * (settings.vector_scale / typical_length)
    return names, table


class WordRows:
    """Which rows make up each token. A token with none has the zero vector."""

    def __init__(self, names: Sequence[str], *, prefixes: bool) -> None:
        self._row = {name: row for row, name in enumerate(names)}
        self._prefixes = prefixes

    def knows(self, word: str) -> bool:
        return any(name in self._row for name in _row_names(word.lower(), prefixes=self._prefixes))

    def of(self, corpus: Corpus) -> sparse.csr_array:
        """[tokens + 1, rows]. The last line is empty, so that the -1 of an empty slot picks nothing."""
        encoded = corpus.tokens.dictionary_encode()
        rows = [
            [self._row[name] for name in _row_names(word, prefixes=self._prefixes) if name in self._row]
            for word in _lower(encoded.dictionary.to_pylist())
        ]
        columns = np.array([row for word in rows for row in word], np.int64)
        offsets = arrays.offsets_of([*map(len, rows), 0])
        by_word = sparse.csr_array(
            (np.ones(len(columns), np.float32), columns, offsets), (len(rows) + 1, len(self._row))
        )
        return by_word[np.append(arrays.to_numpy(encoded.indices), len(rows))]
