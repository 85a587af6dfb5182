"""The sentiment trees in what CoreNLP prints: its text or JSON output, or `SentimentPipeline -output PENNTREES`."""

import re
from collections.abc import Iterator

from sst_toolkit.errors import place
from sst_toolkit.formats.readers.bracketed import parse_labelled
from sst_toolkit.formats.records import Reader, Source, Trees
from sst_toolkit.io.cells import follow
from sst_toolkit.io.json_records import parse_json
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme

_TREE_START = re.compile(r"\((?:\S+\|sentiment=-?\d|-?\d \(-?\d |-?\d [^\s()]+\)$)")
_SENTENCE_HEADING = re.compile(r"^Sentence #\d+ \(\d+ tokens, sentiment", re.MULTILINE)


def recognises(source: Source) -> bool:
    if source.options.describes_table:
        return False
    # The pipeline prints each sentence, then its tree.
    lines = source.head_lines(6)
    has_bracket = [line.lstrip().startswith(("(", "#")) for line in lines]
    alternates = has_bracket[:3] == [False, True, False] and len(list(filter(_TREE_START.match, lines))) > 1
    is_json = source.head.lstrip().startswith("{") and '"sentimentTree"' in source.head
    return is_json or bool(_SENTENCE_HEADING.search(source.head[:2000])) or alternates


def read(source: Source, notes: Notes, scheme: Scheme | None) -> Iterator[Trees]:
    if source.head.lstrip().startswith("{"):
        document = parse_json("".join(block for _, block in source.blocks()), source.path)
        text = "\n".join(map(str, filter(None, follow(document, ["sentences", "sentimentTree"]) or [])))
    else:
        text = "\n".join(_tree_lines(source, notes))
    source.roles["text"] = "the sentiment trees"
    for corpus in parse_labelled([(1, text)], source, notes, scheme):
        yield Trees(corpus, source)


def _tree_lines(source: Source, notes: Notes) -> Iterator[str]:
    """Every line, blank where it is no part of a sentiment tree, so that messages name the right one."""
    depth = 0
    for line, text in source.lines():
        is_tree = depth > 0 or _TREE_START.match(text)
        depth += text.count("(") - text.count(")") if is_tree else 0
        if text.strip() and not is_tree:
            notes.add("lines beside the sentiment trees skipped", where=place(source.path, line))
        yield text if is_tree else ""


READER = Reader(recognises, read)
