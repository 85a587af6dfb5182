"""Conversion to and from `nltk.Tree`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sst_toolkit.progress import Notes
from sst_toolkit.trees.binarize import Binarizer
from sst_toolkit.trees.corpus import Corpus

if TYPE_CHECKING:
    from nltk import Tree


def to_nltk(corpus: Corpus) -> list["Tree"]:
    """One tree for each, as `Tree.fromstring` would give it: labels are strings and leaves keep their PTB escapes."""
    from nltk import Tree

    leaves = iter(corpus.leaves.to_pylist())
    stack: list[Tree] = []
    for length, label in zip(corpus.node_length.tolist(), corpus.node_label.tolist(), strict=True):
        if length == 1:
            stack.append(Tree(str(label), [next(leaves)]))
        else:
            stack[-2:] = [Tree(str(label), stack[-2:])]
    return stack


def from_nltk(trees: "Tree | Iterable[Tree]") -> Corpus:
    """Take one tree or many. Numbers are sentiment labels, and trees that are not binary are binarized."""
    from nltk import Tree

    binarizer = Binarizer(notes=Notes())
    close = object()
    for tree in [trees] if isinstance(trees, Tree) else trees:
        pending = [tree]
        while pending:
            item = pending.pop()
            if item is close:
                binarizer.close()
            elif isinstance(item, Tree):
                binarizer.open(str(item.label()))
                pending += [close, *reversed(item)]
            else:
                # NLTK's chunkers put (word, tag) pairs at the leaves.
                binarizer.word(str(item[0] if isinstance(item, tuple) else item))
    return binarizer.corpus(escaped=True)
