"""The rule for sentences that are too long for one chart."""

from collections.abc import Sequence

LONGEST_PIECE = 100
"""The most tokens in one chart, whose cost grows with their cube."""

_PAUSES = {**dict.fromkeys([".", "!", "?", "..."], 3), **dict.fromkeys([";", ":", "--", "—"], 2), ",": 1}

Span = tuple[int, int]


def cut_into_pieces(tokens: Sequence[str]) -> tuple[list[Span], list[Span]]:
    """The spans to parse, and the spans that join them into one tree.

    A span over the limit is cut in two after the strongest punctuation in its middle half, and among equals
    after the one nearest its middle. Each cut takes off a quarter or more, so the joins stay shallow.
    """
    pieces: list[Span] = []
    joins: list[Span] = []
    pending = [(0, len(tokens))]
    while pending:
        start, end = pending.pop()
        if end - start <= LONGEST_PIECE:
            pieces.append((start, end))
            continue
        joins.append((start, end))
        margin = (end - start) // 4
        *_, cut = max(
            (_PAUSES.get(tokens[cut - 1], 0), -abs(2 * cut - start - end), cut)
            for cut in range(start + margin, end - margin + 1)
        )
        pending += [(cut, end), (start, cut)]
    return pieces, joins
