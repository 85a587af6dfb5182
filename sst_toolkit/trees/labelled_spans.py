"""Putting labels on given spans of a tree, and changing its brackets where a span is no constituent."""

from collections.abc import Mapping

from sst_toolkit.trees.corpus import UNLABELLED, Corpus

Span = tuple[int, int]


def with_span_labels(tree: Corpus, labels: Mapping[Span, int]) -> tuple[Corpus, int]:
    """The tree in which each span is a node with its label, and the number of spans that had to be left out.

    Brackets that cross a labelled span give way. Of two labelled spans that cross, the first stays.
    """
    kept: dict[Span, int] = {}
    for span, label in labels.items():
        if span[1] - span[0] == 1 or not any(_cross(span, other) for other in kept):
            kept[span] = label
    left_out = len(labels) - len(kept)
    spans = zip(tree.node_start.tolist(), tree.node_end.tolist(), strict=True)
    own = dict(zip(spans, tree.node_label.tolist(), strict=True))
    new = [span for span in kept if span not in own]
    nodes = {span: label for span, label in own.items() if not any(_cross(span, other) for other in new)} | kept

    # In post-order, a node's children are the last finished nodes. More than two are joined from the right.
    finished: list[Span] = []
    order: list[Span] = []
    for start, end in sorted(nodes, key=lambda span: (span[1], -span[0])):
        children = []
        while finished and finished[-1][0] >= start:
            children.append(finished.pop())
        order += [(child_start, end) for child_start, _ in children[1:-1]]
        order.append((start, end))
        finished.append((start, end))
    starts, ends = zip(*order, strict=True)
    node_labels = [nodes.get(span, UNLABELLED) for span in order]
    return Corpus.from_spans(tree.token_lists(), starts, ends, node_labels), left_out


def _cross(first: Span, second: Span) -> bool:
    return first[0] < second[0] < first[1] < second[1] or second[0] < first[0] < second[1] < first[1]
