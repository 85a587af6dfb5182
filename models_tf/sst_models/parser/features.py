"""What the parser knows of a word: its lower-cased form, its affixes and its shape."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

# Row 0 of the embedding table is all zeros, so a feature that training never saw adds nothing to its word.
ABSENT, START, STOP = 0, 1, 2
WORD_SLOT, ENDING_SLOT = 0, 2

_RESERVED = ("<absent>", "<start>", "<stop>")
_REPEATS = re.compile(r"(.)\1+")
_LETTERS_READ = 40
_WORDS_REMEMBERED = 100_000


def word_features(word: str) -> list[str]:
    """Only the last feature, the shape, sees letter case: "Spider-Man" has the shape "Aa-Aa"."""
    if len(word) > _LETTERS_READ:
        word = word[: _LETTERS_READ // 2] + word[-_LETTERS_READ // 2 :]
    word = unicodedata.normalize("NFC", word)
    lower = word.lower()
    shape = "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word)
    return [
        f"word {lower}",
        *(f"suffix{size} {lower[-size:]}" for size in (1, 2, 3, 4)),
        f"prefix {lower[:3]}",
        "shape " + _REPEATS.sub(r"\1", shape),
    ]


SLOTS = len(word_features(""))


def choose_features(sentences: Iterable[Sequence[str]], *, limit: int) -> list[str]:
    """The commonest features, after the reserved ones.

    A word must occur twice. Any other feature must occur in three distinct words, or it would only repeat them.
    """
    words = Counter(word for sentence in sentences for word in sentence)
    occurrences: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for word, count in words.items():
        for feature in word_features(word):
            occurrences[feature] += count
            spread[feature] += 1
    kept = [f for f, count in occurrences.items() if (count >= 2 if f.startswith("word ") else spread[f] >= 3)]
    kept.sort(key=lambda feature: (-occurrences[feature], feature))
    return [*_RESERVED, *kept[:limit]]


class FeatureIndex:
    def __init__(self, features: Sequence[str]) -> None:
        self._ids = {feature: index for index, feature in enumerate(features)}
        self._rows: dict[str, bytes] = {}

    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Feature ids [longest + 2, sentences, SLOTS]; each sentence stands between START and STOP."""
        lengths = np.array([len(sentence) for sentence in sentences])
        known = self._rows.get
        rows = b"".join([known(word) or self._row(word) for sentence in sentences for word in sentence])
        ids = np.full((len(sentences), lengths.max() + 2, SLOTS), ABSENT, np.int32)
        ids[:, 1:-1][np.arange(lengths.max()) < lengths[:, None]] = np.frombuffer(rows, np.int32).reshape(-1, SLOTS)
        ids[:, 0, -1] = START
        ids[np.arange(len(sentences)), lengths + 1, -1] = STOP
        return np.ascontiguousarray(ids.swapaxes(0, 1))

    def _row(self, word: str) -> bytes:
        row = array("i", [self._ids.get(feature, ABSENT) for feature in word_features(word)]).tobytes()
        if len(self._rows) < _WORDS_REMEMBERED and len(word) <= _LETTERS_READ:
            self._rows[word] = row
        return row
