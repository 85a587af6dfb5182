"""Re-bracketing a binary tree by one gesture: making some words a phrase."""

from collections.abc import Sequence

Span = tuple[int, int]


def regroup(spans: Sequence[Span], group: Span) -> list[Span]:
    """The post-order spans of a binary tree that has `group`, and every one of `spans` that does not cross it.

    In `((not very) good)`, grouping `very good` gives `(not (very good))`.
    """
    start, end = group
    crossing = [span for span in spans if _cross(span, group)]
    kept = {group, *spans} - set(crossing)
    # Each bracket that has to go leaves a gap, which what remains of it, or it together with the group, may fill.
    inside = [(max(left, start), min(right, end)) for left, right in crossing]
    outside = [(left, start) if left < start else (end, right) for left, right in crossing]
    joined = [(min(left, start), max(right, end)) for left, right in crossing]
    for candidate in [*inside, *outside, *joined]:
        if candidate not in kept and not any(_cross(candidate, span) for span in kept):
            kept.add(candidate)
    return _binarized(kept)


def _cross(one: Span, other: Span) -> bool:
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


def _binarized(spans: set[Span]) -> list[Span]:
    """Where a phrase has more than two parts, all but the first become one."""
    completed = set(spans)
    pending: list[Span] = []
    for start, end in sorted(spans, key=_post_order):
        while pending and pending[-1][0] >= start:
            completed.add((pending.pop()[0], end))
        pending.append((start, end))
    return sorted(completed, key=_post_order)


def _post_order(span: Span) -> tuple[int, int]:
    return span[1], -span[0]
