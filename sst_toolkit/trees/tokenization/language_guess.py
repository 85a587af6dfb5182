"""Whether text is plainly not English. It only ever leads to a warning."""

import re

_WORD = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile(r"[^\x00-\u024f\u1e00-\u1eff]")
# Common in English and rare elsewhere, so not "a", "in" or "was".
_ENGLISH_WORDS = frozenset(
    """the and of to it this that with you not for but are have be they very my at from as would what great good bad
    love like one he she his her were has had by or its""".split()  # noqa: SIM905
)
_FEWEST_WORDS = 200
_LEAST_ENGLISH_SHARE = 0.04
_FEWEST_DISTINCT_WORDS = 100


def looks_foreign(sample: str) -> bool:
    """Most letters are of another script, or there are many words and hardly any of English's commonest."""
    words = _WORD.findall(sample.lower())
    letters = "".join(words)
    if 2 * len(_NOT_LATIN.findall(letters)) > len(letters):
        return True
    if len(words) < _FEWEST_WORDS or len(set(words)) < _FEWEST_DISTINCT_WORDS:
        return False
    return sum(word in _ENGLISH_WORDS for word in words) < _LEAST_ENGLISH_SHARE * len(words)
