"""Turning trees of any shape into binary ones, one bracket at a time."""

import re
from dataclasses import dataclass, field, replace

from sst_toolkit import arrays
from sst_toolkit.errors import SstError, excerpt, place
from sst_toolkit.io.files import StrPath
from sst_toolkit.limits import MAX_CLASSES, MAX_TOKEN_CHARS, MAX_TREE_BRACKETS, MAX_TREE_TOKENS
from sst_toolkit.progress import Notes
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.escapes import unescape_all
from sst_toolkit.trees.heads import find_head

_TRACE = "-NONE-"
# Transcripts mark turns and speakers with trees such as (CODE <TURN>) and (CODE (SYM SpeakerA1) (. .)).
_MARKUP = "CODE"
_CLASS = re.compile(r"[+-]?[0-9]{1,9}")
_NUMBER_LIKE = re.compile(r"[+-]?[0-9]")
# NP-SBJ-1, NP=2 and CoreNLP's NP|sentiment=3 are all NP; -LRB- and -NONE- stay whole.
_CATEGORY = re.compile(r"-[^-]+-|[^-=|^]*")
TOO_LARGE_HINT = "Check that its brackets close, or split the sentence."


@dataclass
class _Bracket:
    category: str
    label: int
    is_markup: bool = False
    children: list[int] = field(default_factory=list)
    child_categories: list[str] = field(default_factory=list)


class Binarizer:
    """Collects trees from `open`, `word` and `close` calls.

    Traces, CODE nodes and function tags are dropped. A unary chain becomes one node with the chain's topmost label.
    A node with more children grows from its head, first to the right and then to the left, and the new nodes have no
    label:

        (S NP VP .)  becomes  (S NP (-1 VP .))

    Attributes:
        line: The line to name in messages. The caller keeps it at the current tree's first.
    """

    def __init__(self, *, notes: Notes, classes: int = MAX_CLASSES, path: StrPath | None = None) -> None:
        self.line: int | None = None
        self._notes, self._classes, self._path = notes, classes, path
        self._open: list[_Bracket] = []
        self._brackets = 0
        self._words: list[str] = []
        self._sentences: list[list[str]] = []
        self._spans: list[tuple[int, int]] = []
        self._labels: list[int] = []

    @property
    def depth(self) -> int:
        return len(self._open)

    def open(self, tag: str) -> None:
        self._brackets += 1
        if self._brackets > MAX_TREE_BRACKETS:
            raise self._error(f"this tree has more than the limit of {MAX_TREE_BRACKETS:,} brackets", TOO_LARGE_HINT)
        if _NUMBER_LIKE.match(tag):
            if not (_CLASS.fullmatch(tag) and UNLABELLED <= int(tag) < self._classes):
                hint = f"Use 0 to {self._classes - 1}, or -1 for no label. For other classes, pass --scheme."
                raise self._error(f"the label {excerpt(tag)} is not a class", hint)
            self._open.append(_Bracket("", int(tag)))
        else:
            category = _CATEGORY.match(tag)
            name = category[0].upper() if category else ""
            is_markup = name == _MARKUP or (self.depth > 0 and self._open[-1].is_markup)
            self._open.append(_Bracket(name, UNLABELLED, is_markup))

    def word(self, word: str) -> None:
        if self._open[-1].category == _TRACE:
            self._note("traces dropped")
            return
        if self._open[-1].is_markup:
            self._note("words of CODE nodes dropped")
            return
        if len(self._words) == MAX_TREE_TOKENS:
            raise self._error(f"this tree has more than the limit of {MAX_TREE_TOKENS:,} tokens", TOO_LARGE_HINT)
        if len(word) > MAX_TOKEN_CHARS:
            raise self._error(f"a token is longer than the limit of {MAX_TOKEN_CHARS:,} characters", "Shorten it.")
        self._words.append(word)
        self._attach(self._add_node(len(self._words) - 1, len(self._words)), "")

    def close(self) -> None:
        bracket = self._open.pop()
        if bracket.children:
            node = self._join(bracket)
            if bracket.label != UNLABELLED:
                if self._labels[node] not in (UNLABELLED, bracket.label):
                    self._note("labels replaced by the one above them in a unary chain")
                self._labels[node] = bracket.label
            if self._open:
                self._attach(node, bracket.category)
        if not self._open:
            if self._words:
                self._sentences.append(self._words)
            else:
                self._note("trees with no words skipped")
            self._words, self._brackets = [], 0

    def corpus(self, *, escaped: bool) -> Corpus:
        """The finished trees. `escaped` says that words were given in PTB spelling."""
        # A tree's nodes were made in another order than post-order, which is by end and then by length.
        offsets = arrays.offsets_of([2 * len(words) - 1 for words in self._sentences]).tolist()
        order = [
            node
            for tree in range(len(self._sentences))
            for node in sorted(range(offsets[tree], offsets[tree + 1]), key=self._post_order)
        ]
        corpus = Corpus.from_spans(
            self._sentences,
            [self._spans[node][0] for node in order],
            [self._spans[node][1] for node in order],
            [self._labels[node] for node in order],
        )
        return replace(corpus, tokens=unescape_all(corpus.tokens)) if escaped else corpus

    def _post_order(self, node: int) -> tuple[int, int]:
        start, end = self._spans[node]
        return end, -start

    def _join(self, bracket: _Bracket) -> int:
        children = bracket.children
        head = 0
        if len(children) > 2:
            self._note("nodes with more than two children binarized")
            head = find_head(bracket.category, bracket.child_categories)
        node = children[head]
        for right in children[head + 1 :]:
            node = self._add_node(self._spans[node][0], self._spans[right][1])
        for left in reversed(children[:head]):
            node = self._add_node(self._spans[left][0], self._spans[node][1])
        return node

    def _add_node(self, start: int, end: int) -> int:
        self._spans.append((start, end))
        self._labels.append(UNLABELLED)
        return len(self._spans) - 1

    def _attach(self, node: int, category: str) -> None:
        self._open[-1].children.append(node)
        self._open[-1].child_categories.append(category)

    def _note(self, what: str) -> None:
        self._notes.add(what, where=place(self._path, self.line))

    def _error(self, cause: str, hint: str) -> SstError:
        return SstError(cause, path=self._path, line=self.line, hint=hint)
