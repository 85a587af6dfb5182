"""Bracketed trees: SST's own, CoreNLP's output, and syntactic trees in the Penn Treebank's notation."""

from collections.abc import Iterator

from sst_toolkit.formats.records import Reader, Source, Trees
from sst_toolkit.io.tables import TABLE_SUFFIXES
from sst_toolkit.limits import MAX_CLASSES
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.ptb import looks_like_trees, parse_blocks

_SUFFIXES = (".ptb", ".mrg", ".tree", ".trees", ".penn", ".parse")


def recognises(source: Source) -> bool:
    return source.suffix in _SUFFIXES or (source.suffix not in TABLE_SUFFIXES and looks_like_trees(source.head))


def read(source: Source, notes: Notes, scheme: Scheme | None) -> Iterator[Trees]:
    classes = len(scheme.classes) if scheme else MAX_CLASSES
    for corpus in parse_blocks(source.blocks(), classes=classes, notes=notes, path=source.path):
        yield Trees(corpus, source)


READER = Reader(recognises, read)
