"""Binary trees from dependencies, whether their arcs cross or not."""

from collections.abc import Sequence

# A head takes its dependents from the nearest outwards. Between a left and a right one, the relation that comes first
# here wins, so that "not" covers "like it", and a full stop the whole clause. The names are those of Universal
# Dependencies, with some of spaCy's and Stanford's.
_TIGHTEST_FIRST = """
    fixed flat compound goeswith mwe nn prt
    obj iobj dobj pobj xcomp ccomp attr acomp amod nummod clf
    advmod neg det poss
    nmod obl acl appos prep relcl dep
    case
    cop aux auxpass
    nsubj csubj nsubjpass expl
    mark advcl
    cc
    conj parataxis list discourse vocative root
    punct"""
_RANKS = {name: rank for rank, line in enumerate(_TIGHTEST_FIRST.strip().split("\n")) for name in line.split()}

Span = tuple[int, int]


def top_down_order(heads: Sequence[int]) -> list[int]:
    """Words in depth-first order from the roots, whose head is -1. Words on or under a cycle are missing from it."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads):
        dependents[head].append(word)
    order, pending = [], list(dependents[-1])
    while pending:
        order.append(pending.pop())
        pending += dependents[order[-1]]
    return order


def dependency_spans(heads: Sequence[int], relations: Sequence[str]) -> list[Span]:
    """The post-order spans of a binary tree in which every unbroken subtree of the dependencies is a node.

    A part that a crossing arc cuts off from its head joins the nearest word above it that it can reach.

    Args:
        heads: Each word's head, counted from 0, or -1. They must form one tree.

    >>> dependency_spans([2, 2, -1, 2], ["nsubj", "advmod", "root", "obj"])  # We (never (liked it))
    [(0, 1), (1, 2), (2, 3), (3, 4), (2, 4), (1, 4), (0, 4)]
    """
    order = top_down_order(heads)
    # In depth-first order, the words under a word are the next `size - 1`.
    position, size = {word: index for index, word in enumerate(order)}, [1] * len(heads)
    ranks = [_RANKS.get(relation.lower().partition(":")[0], _RANKS["dep"]) for relation in relations]
    spans = [(word, word + 1) for word in range(len(heads))]
    # The finished phrases that nothing has taken yet: by one edge, the other edge and the head.
    ending_at: dict[int, tuple[int, int]] = {}
    starting_at: dict[int, tuple[int, int]] = {}
    for word in reversed(order):
        start, end = word, word + 1
        below = range(position[word] + 1, position[word] + size[word])
        while True:
            left, right = (
                phrase if phrase and position[phrase[1]] in below else None
                for phrase in (ending_at.get(start), starting_at.get(end))
            )
            if left and (not right or _goes_first(ranks[left[1]], ranks[right[1]])):
                start = left[0]
            elif right:
                end = right[0]
            else:
                break
            spans.append((start, end))
        ending_at[end], starting_at[start] = (start, word), (end, word)
        if heads[word] >= 0:
            size[heads[word]] += size[word]
    return sorted(spans, key=lambda span: (span[1], -span[0]))


def _goes_first(left_rank: int, right_rank: int) -> bool:
    return left_rank < right_rank or right_rank == _RANKS["punct"]
