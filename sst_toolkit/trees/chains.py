"""Trees that need no model."""

from collections.abc import Sequence

from sst_toolkit.trees.corpus import Corpus


def right_branching(sentences: Sequence[Sequence[str]]) -> Corpus:
    """A parser for when the trees' shape does not matter."""
    starts = [start for n in map(len, sentences) for start in (*range(n), *range(n - 2, -1, -1))]
    ends = [end for n in map(len, sentences) for end in (*range(1, n + 1), *[n] * (n - 1))]
    return Corpus.from_spans(sentences, starts, ends)
