"""Small random data for tests."""

import random

from sst_toolkit.trees.corpus import Corpus

WORDS = ("a", "the", "film", "plot", "is", "not", "very", "good", "bad", "dull", "fine", "but", ",", ".")


def random_spans(length, rng, shape="random"):
    """The post-order spans of a binary tree: "random", "balanced", or a "left" or "right" chain."""
    spans, pending = [], [(0, length)]
    while pending:
        start, end = pending.pop()
        spans.append((start, end))
        if end - start > 1:
            cuts = {"left": end - 1, "right": start + 1, "balanced": (start + end) // 2}
            cut = cuts[shape] if shape in cuts else rng.randrange(start + 1, end)
            pending += [(start, cut), (cut, end)]
    return spans[::-1]


def random_corpus(trees=20, *, seed=0, lengths=(1, 12), shape="random", labels=range(5), words=WORDS):
    rng = random.Random(seed)
    sentences = [rng.choices(words, k=rng.randint(*lengths)) for _ in range(trees)]
    spans = [span for sentence in sentences for span in random_spans(len(sentence), rng, shape)]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    return Corpus.from_spans(sentences, starts, ends, rng.choices(labels, k=len(spans)))


def right_branching(token_lists):
    """A parser that needs no model."""
    spans = [span for tokens in token_lists for span in random_spans(len(tokens), None, "right")]
    return Corpus.from_spans(token_lists, [start for start, _ in spans], [end for _, end in spans])


def folder_bytes(folder):
    """The content of every file below a folder, by its relative path."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
