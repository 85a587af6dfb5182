"""Bracketed trees: SST's own, CoreNLP's, and syntactic trees in the Penn Treebank's notation."""

import re
from collections.abc import Iterable, Iterator

from sst_toolkit.formats.records import Reader, Source, Trees
from sst_toolkit.io.tables import TABLE_SUFFIXES
from sst_toolkit.limits import MAX_CLASSES
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.ptb import looks_like_trees, parse_blocks

_SUFFIXES = (".ptb", ".mrg", ".tree", ".trees", ".penn", ".parse")
_CORENLP_TAG = re.compile(r"\([^\s()|]*+\|sentiment=(-?\d++)[^\s()]*+")


def recognises(source: Source) -> bool:
    return source.suffix in _SUFFIXES or (source.suffix not in TABLE_SUFFIXES and holds_trees(source.head))


def holds_trees(text: str) -> bool:
    return bool(_CORENLP_TAG.match(text.lstrip())) or looks_like_trees(text)


def read(source: Source, notes: Notes, scheme: Scheme | None) -> Iterator[Trees]:
    for corpus in parse_labelled(source.blocks(), source, notes, scheme):
        yield Trees(corpus, source)


def parse_labelled(
    blocks: Iterable[tuple[int, str]], source: Source, notes: Notes, scheme: Scheme | None
) -> Iterator[Corpus]:
    """Parse trees under a scheme. A tag such as CoreNLP's `NP|sentiment=3|prob=0.7` gives its class."""

    def with_classes(block: str) -> str:
        if "|sentiment=" not in block:
            return block
        source.warn("these labels are CoreNLP's predictions, and are stored as the source's labels.")
        return _CORENLP_TAG.sub(r"(\1", block)

    classes = len(scheme.classes) if scheme else MAX_CLASSES
    labelled = ((line, with_classes(block)) for line, block in blocks)
    return parse_blocks(labelled, classes=classes, notes=notes, path=source.path)


READER = Reader(recognises, read)
