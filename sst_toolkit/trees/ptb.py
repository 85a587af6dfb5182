"""Files of bracketed trees, in the Penn Treebank notation that SST uses."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from sst_toolkit import arrays
from sst_toolkit.errors import place
from sst_toolkit.io.files import StrPath, read_blocks, write_atomically
from sst_toolkit.limits import MAX_CLASSES, MAX_TREE_BRACKETS
from sst_toolkit.progress import Notes
from sst_toolkit.trees.brackets import read_any, read_binary
from sst_toolkit.trees.corpus import UNLABELLED, Corpus

_MAX_TITLE_LINES = 3
_COMMENT = re.compile(r"^(?:#|\*x\*).*", re.MULTILINE)
_TAG = r"(?:-?\d+|[A-Z_?@][^\sa-z()]*(?:\|\S*)?)"
# The first line of a tree of several words. Prose such as "(2 stars) Dull." and "((sigh)) No." is none of these.
_TREE_START = re.compile(
    rf"""\(\s*-?\d+\s*\(\s*-?\d+[\s(]                      # (3 (2 …
    | (?:\(\s*+{_TAG}?+\s*+)++$                            # (ROOT, with its children below
    | \(\s*+{_TAG}?+\s*+\(.*(?:\)|\({_TAG})\s*$            # (S (NP …) or ( (S
    | \((?=.*\([^\s()]++\s++[^\s()]++\s*+\)).*\)\s*\)\s*$  # (the (good film))""",
    re.VERBOSE,
)
_ONE_WORD_TREES = re.compile(r"(?:\((?:-1|\d)\s++[^\s()]++\)\s*+)++")


def looks_like_trees(text: str) -> bool:
    """Whether the start of a file is bracketed trees, as opposed to prose that may begin with a bracket."""
    lines = [match[0] for match in islice(re.finditer(r"\S.*", _COMMENT.sub("", text)), _MAX_TITLE_LINES + 1)]
    return any(map(_TREE_START.match, lines)) or bool(lines and _ONE_WORD_TREES.fullmatch(lines[0]))


def read_trees(path: StrPath, *, encoding: str = "utf-8") -> Corpus:
    """Read a file of trees, one a line or pretty-printed. Trees that are not binary are binarized."""
    return Corpus.concat(list(iter_trees(path, encoding=encoding)))


def parse_trees(text: str) -> Corpus:
    """Read trees from a string.

    >>> parse_trees("(1 (2 not) (3 good))").node_label.tolist()
    [2, 3, 1]
    """
    return Corpus.concat(list(parse_blocks([(1, text.removeprefix("\ufeff"))])))


def iter_trees(
    path: StrPath, *, encoding: str = "utf-8", classes: int = MAX_CLASSES, notes: Notes | None = None
) -> Iterator[Corpus]:
    """Read a file of trees a few megabytes at a time."""
    return parse_blocks(read_blocks(path, encoding=encoding), classes=classes, notes=notes, path=path)


def parse_blocks(
    blocks: Iterable[tuple[int, str]],
    *,
    classes: int = MAX_CLASSES,
    notes: Notes | None = None,
    path: StrPath | None = None,
) -> Iterator[Corpus]:
    """Read trees from runs of whole lines, as `read_blocks` yields them."""
    notes = Notes() if notes is None else notes
    for line, data in _whole_trees(_without_comments(blocks, notes, path)):
        corpus = read_binary(np.frombuffer(data, np.uint8), classes)
        if corpus is None:
            corpus = read_any(data.decode(), classes=classes, notes=notes, path=path, line=line)
        if len(corpus):
            yield corpus


def _without_comments(
    blocks: Iterable[tuple[int, str]], notes: Notes, path: StrPath | None
) -> Iterator[tuple[int, str]]:
    for line, block in blocks:
        if block.startswith(("#", "*x*")) or "\n#" in block or "\n*x*" in block:
            block, comments = _COMMENT.subn("", block)
            notes.add("comment lines skipped", comments, where=place(path))
        if line == 1 and not block.lstrip().startswith("(") and looks_like_trees(block):
            first_tree = re.search(r"^[ \t]*\(", block, re.MULTILINE)
            cut = first_tree.start() if first_tree else 0
            block, titles = re.sub(r".+", "", block[:cut]) + block[cut:], len(re.findall(r"\S.*", block[:cut]))
            notes.add("title lines skipped", titles, where=place(path, 1))
        yield line, block


def _whole_trees(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, bytes]]:
    """Cut the blocks again, so that no tree straddles two."""
    pending: list[bytes] = []
    first_line = opened = closed = 0
    for line, block in blocks:
        data = block.encode(errors="replace")
        if not pending:
            first_line = line
        depth = opened - closed
        opened, closed = opened + data.count(b"("), closed + data.count(b")")
        cut = len(data) if opened <= closed else _last_tree_end(data, depth)
        if cut:
            yield first_line, b"".join([*pending, data[:cut]])
            first_line, data, pending = line + data.count(b"\n", 0, cut), data[cut:], []
            opened, closed = data.count(b"("), data.count(b")")
        if data:
            pending.append(data)
        if opened > MAX_TREE_BRACKETS:
            break
    if pending:
        yield first_line, b"".join(pending)


def _last_tree_end(data: bytes, depth: int) -> int:
    characters = np.frombuffer(data, np.uint8)
    closes = characters == ord(")")
    steps = (characters == ord("(")).view(np.int8) - closes.view(np.int8)
    ends = np.flatnonzero(closes & (np.cumsum(steps, dtype=np.int32) <= -depth))
    return int(ends[-1]) + 1 if len(ends) else 0


def format_trees(corpus: Corpus) -> pa.LargeStringArray:
    """Each tree on one line, with -1 for a node that has no label."""
    # The output is a sequence of pieces: "(label " for a node, a leaf, ")" and ") ". They are put in order by
    # arithmetic: before a node's first piece come the pieces of all nodes that end before it, and its ancestors' first.
    length = corpus.node_length.astype(np.int64)
    nodes = np.arange(len(length))
    first_token = corpus.token_offsets[corpus.node_tree]
    start, end = first_token + corpus.node_start, first_token + corpus.node_end
    opened = np.cumsum(np.bincount(start, minlength=len(corpus.tokens)))
    closing = opened[end - 1] + end + nodes
    opening = closing - (5 * length - 3)

    labels = range(UNLABELLED, int(corpus.node_label.max(initial=0)) + 1)
    pieces = pa.concat_arrays([arrays.strings([")", ") ", *(f"({label} " for label in labels)]), corpus.leaves])
    order = np.empty(2 * len(nodes) + len(corpus.leaves), np.int64)
    order[opening] = 2 + corpus.node_label - UNLABELLED
    order[opening[length == 1] + 1] = 2 + len(labels) + np.arange(len(corpus.leaves))
    order[closing] = 0
    order[closing[corpus.children()[0][length > 1]]] = 1
    data, offsets = arrays.string_buffers(pieces.take(arrays.to_arrow(order)))
    return arrays.packed_strings(data, offsets[2 * corpus.node_offsets + corpus.token_offsets])


def as_lines(texts: pa.Array | pa.ChunkedArray) -> bytes:
    """UTF-8 with a line end after each text."""
    data, offsets = arrays.string_buffers(arrays.whole(texts.cast(pa.large_string())))
    return np.insert(data, offsets[1:], ord("\n")).tobytes()


def write_trees(corpus: Corpus, path: StrPath) -> None:
    """Write trees one a line, as SST's files and CoreNLP have them."""
    write_atomically(path, as_lines(format_trees(corpus)))
