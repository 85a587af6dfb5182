"""Two readers of bracketed trees: a vectorised one for SST's own shape, and a general one that explains faults."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sst_toolkit import arrays
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath
from sst_toolkit.limits import MAX_TOKEN_CHARS, MAX_TREE_BRACKETS, MAX_TREE_TOKENS
from sst_toolkit.progress import Notes
from sst_toolkit.trees.binarize import Binarizer
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.escapes import unescape_all

_OPEN, _CLOSE = b"()"
_ITEM = re.compile(r"[()\n]|[^\x00-\x20()]+")
_ESCAPE_HINT = "Check this tree's brackets. A bracket that is part of a word is written -LRB- or -RRB-."
_NO_LABEL = ("-1", "_", "?")


def read_binary(data: NDArray[np.uint8], classes: int) -> Corpus | None:
    """Read UTF-8 in which every node is `(label word)` or `(label node node)` and a label is a digit or -1.

    Returns None for anything else, valid or not.
    """
    # Two spaces on the end let every bracket and atom be followed by something.
    data = np.concatenate([data, np.full(2, ord(" "), np.uint8)])
    is_open, is_close = data == _OPEN, data == _CLOSE
    in_atom = (data > ord(" ")) & ~is_open & ~is_close
    opens, closes = np.flatnonzero(is_open), np.flatnonzero(is_close)
    if not len(opens) or len(opens) != len(closes) or in_atom[0]:
        return None
    edges = np.flatnonzero(in_atom[1:] != in_atom[:-1]) + 1
    atom_start, atom_end = edges[::2], edges[1::2]

    is_label = is_open[atom_start - 1]
    if np.count_nonzero(is_label) != len(opens):
        return None
    label_length = atom_end[is_label] - opens - 1
    labels = data[opens + 1].astype(np.int16) - ord("0")
    unlabelled = (label_length == 2) & (data[opens + 1] == ord("-")) & (data[opens + 2] == ord("1"))
    if not (unlabelled | ((label_length == 1) & (labels >= 0) & (labels < min(classes, 10)))).all():
        return None
    labels[unlabelled] = UNLABELLED

    # A word follows a label, and its bracket closes right behind it.
    words = np.flatnonzero(~is_label)
    word_start, word_end = atom_start[words], atom_end[words]
    if not len(words) or not is_close[word_end].all() or (word_end - word_start).max() > MAX_TOKEN_CHARS:
        return None
    brackets = np.flatnonzero(is_open | is_close)
    opening = is_open[brackets]
    is_leaf = opening[:-1] & ~opening[1:]
    leaf_ends = brackets[1:][is_leaf]
    if len(leaf_ends) != len(words) or (leaf_ends != word_end).any():
        return None

    depth = np.cumsum(np.where(opening, 1, -1))
    if depth.min() < 0 or depth.max() > MAX_TREE_TOKENS:
        return None
    # Among the brackets of one depth, the k-th to close matches the k-th to open.
    close_depth = depth[~opening].astype(np.int16)
    opened_by = np.empty(len(closes), np.int64)
    opened_by[np.argsort(close_depth, kind="stable")] = np.argsort(depth[opening].astype(np.int16), kind="stable")
    words_before = arrays.offsets_of(is_leaf)
    start, end = words_before[opening][opened_by], words_before[~opening]
    roots = np.flatnonzero(close_depth == 0)
    first_word = np.repeat(start[roots], np.diff(roots, prepend=-1))

    leaves = arrays.substrings(data, word_start, word_end)
    corpus = Corpus(
        unescape_all(leaves),
        leaves,
        np.concatenate([[0], end[roots]]),
        (start - first_word).astype(np.int32),
        (end - first_word).astype(np.int32),
        labels[opened_by],
    )
    return corpus if corpus.is_well_formed() and corpus.tree_length.max() <= MAX_TREE_TOKENS else None


def read_any(text: str, *, classes: int, notes: Notes, path: StrPath | None = None, line: int = 1) -> Corpus:
    """Read trees of any shape, with sentiment labels, syntactic categories or neither, and binarize them."""
    binarizer = Binarizer(notes=notes, classes=classes, path=path)
    for items, lines in _split_trees(text, path, line):
        binarizer.line = lines[0]
        tags = [items[at + 1] if items[at + 1] not in "()" else "" for at, item in enumerate(items) if item == "("]
        if _has_no_tags(tags):
            for item in items:
                binarizer.open("") if item == "(" else binarizer.close() if item == ")" else binarizer.word(item)
            continue
        has_classes = any(tag.isdigit() for tag in tags)
        for at, item in enumerate(items):
            if item == ")":
                binarizer.close()
            elif item != "(":
                if items[at - 1] != "(":
                    binarizer.word(item)
            else:
                tag = "" if items[at + 1] in "()" else items[at + 1]
                if problem := _bracket_problem(items, at, tag, has_classes):
                    raise SstError(problem, path=path, line=lines[at], hint=_ESCAPE_HINT)
                binarizer.open(tag)
    return binarizer.corpus(escaped=True)


def _has_no_tags(tags: list[str]) -> bool:
    """Whether a tree is only brackets and words, as in `((the film) (is good))`."""
    numbered = sum(tag.isdigit() or tag in _NO_LABEL for tag in tags)
    worded = sum(tag in ("I", "A") or (tag != tag.upper() and not tag[:2].isupper()) for tag in tags)
    return "" in tags and worded > numbered and worded > sum(tag.isupper() and len(tag) > 1 for tag in tags)


def _bracket_problem(items: list[str], at: int, tag: str, has_classes: bool) -> str | None:
    if not has_classes:
        return f"the bracket ({tag}) holds no word" if tag and at and items[at + 2] == ")" else None
    if items[at + 1 + bool(tag)] == ")":
        return f"the bracket ({tag}) holds no word"
    if tag[:1].islower():
        return f"the label {excerpt(tag)} is not a class number"
    return None


def _split_trees(text: str, path: StrPath | None, line: int) -> Iterator[tuple[list[str], list[int]]]:
    """Yield each tree's brackets and atoms, with the line of each."""
    items: list[str] = []
    lines: list[int] = []
    depth = 0
    for match in _ITEM.finditer(text):
        item = match[0]
        if item == "\n":
            line += 1
            continue
        if not depth and item != "(":
            if item.isspace():
                continue
            cause = "a ')' closes nothing" if item == ")" else f"{excerpt(item)} stands outside any tree"
            raise SstError(cause, path=path, line=line, hint=_ESCAPE_HINT)
        # Left alone, a line that lacks a ')' and a later one with one too many would merge the trees between them.
        if depth and item == "(" and text[match.start() - 1] == "\n" and _is_unclosed_line(items, lines):
            break
        items.append(item)
        lines.append(line)
        depth += (item == "(") - (item == ")")
        if not depth:
            yield items, lines
            items, lines = [], []
        elif len(items) > 4 * MAX_TREE_BRACKETS:
            cause = f"this tree never closes, or is over the limit of {MAX_TREE_TOKENS:,} tokens"
            raise SstError(cause, path=path, line=lines[0], hint=_ESCAPE_HINT)
    if depth:
        cause = f"the tree that starts here is not closed: {depth:,} ')' missing"
        raise SstError(cause, path=path, line=lines[0], hint=_ESCAPE_HINT)


def _is_unclosed_line(items: list[str], lines: list[int]) -> bool:
    """Whether the tree so far is one line that already holds a whole binary sentiment tree's nodes."""
    if lines[0] != lines[-1] or len(items) < 3 or not items[1].isdigit():
        return False
    nodes = items.count("(")
    words = len(items) - 2 * nodes - items.count(")")
    return nodes == 2 * words - 1
