"""Drawing labelled trees in a terminal, as SVG and in notebooks."""

import re
from dataclasses import dataclass
from html import escape

import numpy as np
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from sst_toolkit.errors import SstError
from sst_toolkit.report.palette import ClassStyle, class_styles
from sst_toolkit.scheme import SST, Scheme
from sst_toolkit.trees.corpus import UNLABELLED, Corpus

MAX_DRAWN_TREES = 50

# Terminal codes, what XML forbids, and the controls that would reorder the rest of a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_GUIDE_WIDTH = 3
_MARGIN, _RADIUS, _LEVEL, _CHARACTER, _WORD_GAP, _LINE = 16, 13, 34, 8.5, 14, 26
_LEGEND_MIN_WIDTH = 320


def terminal_tree(tree: Corpus, scheme: Scheme = SST) -> RenderableType:
    """One tree for a rich console: a line for each node, with its mark, its phrase and its class."""
    return draw(_only(tree), scheme)


def svg_tree(tree: Corpus, scheme: Scheme = SST) -> str:
    """One tree as an SVG document, with its words along the bottom and a legend."""
    return draw(_only(tree), scheme).svg()


def draw(corpus: Corpus, scheme: Scheme = SST) -> "Drawing":
    """A picture of up to 50 trees, which shows itself in a notebook and prints on a rich console."""
    if len(corpus) > MAX_DRAWN_TREES:
        cause = f"{len(corpus):,} trees are more than the {MAX_DRAWN_TREES} that can be drawn at once"
        raise SstError(cause, hint="Draw some of them, such as corpus[:10].")
    if (highest := corpus.node_label.max(initial=UNLABELLED)) >= len(scheme.classes):
        cause = f"the label {highest} is not among the scheme's {len(scheme.classes)} classes"
        raise SstError(cause, hint="Pass the scheme of these trees.")
    return Drawing(corpus, class_styles(scheme))


@dataclass(frozen=True)
class Drawing:
    """What `draw` returns."""

    corpus: Corpus
    styles: list[ClassStyle]

    def svg(self) -> str:
        parts, width, top = [], float(_LEGEND_MIN_WIDTH), float(_MARGIN)
        for tree in self.corpus:
            shapes, tree_width, height = _tree_shapes(tree, self.styles)
            parts.append(f'<g transform="translate({_MARGIN} {top:g})">\n{shapes}\n</g>')
            width, top = max(width, tree_width), top + height + _MARGIN
        shapes, width, height = _legend_shapes(self._legend(), width)
        parts.append(f'<g transform="translate({_MARGIN} {top:g})" font-size="12">\n{shapes}\n</g>')
        size = round(width + 2 * _MARGIN), round(top + height + _MARGIN / 2)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
            f'viewBox="0 0 {size[0]} {size[1]}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="15" '
            'text-anchor="middle" fill="#222">\n<rect width="100%" height="100%" rx="8" fill="#fff"/>\n'
            + "\n".join(parts)
            + "\n</svg>\n"
        )

    def _repr_svg_(self) -> str:
        return self.svg()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for index, tree in enumerate(self.corpus):
            if index:
                yield Text()
            yield from _terminal_lines(tree, self.styles, options)

    def _legend(self) -> list[ClassStyle]:
        return [self.styles[label] for label in np.unique(self.corpus.node_label).tolist()]


def _only(tree: Corpus) -> Corpus:
    if len(tree) != 1:
        raise SstError(f"expected one tree, not {len(tree):,}", hint="Pick one, such as corpus[0], or use `draw`.")
    return tree


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def _terminal_lines(tree: Corpus, styles: list[ClassStyle], options: ConsoleOptions) -> RenderResult:
    """Unlike rich's own tree, this keeps room for the text at any depth, by dropping the outermost guides."""
    words = [_printable(word) for word in tree.tokens.to_pylist()]
    left, right = (side.tolist() for side in tree.children())
    fork, last, stem = ("|- ", "`- ", "|  ") if options.ascii_only else ("├─ ", "└─ ", "│  ")
    dots = "..." if options.ascii_only else "…"
    mark_width = max(len(style.mark) for style in styles) + 2
    room = max(options.max_width // 2 // _GUIDE_WIDTH, 2) * _GUIDE_WIDTH
    pending = [(len(left) - 1, "", "")]
    while pending:
        node, guide, below = pending.pop()
        style = styles[tree.node_label[node]]
        mark = style.mark.replace("−", "-") if options.ascii_only else style.mark
        line = Text(no_wrap=True, overflow="crop")
        line.append(guide if len(guide) <= room else dots + guide[len(dots) - room :], "dim")
        line.append(mark.center(mark_width), f"bold {style.ink} on {style.fill}")
        name = "" if tree.node_label[node] == UNLABELLED else f"  {_printable(style.name)}"
        space = max(options.max_width - line.cell_len - 1 - cell_len(name), options.max_width // 4, len(dots) + 1)
        phrase = Text(" ".join(words[tree.node_start[node] : min(tree.node_end[node], tree.node_start[node] + space)]))
        if phrase.cell_len > space:
            phrase.truncate(space - len(dots))
            phrase.append(dots)
        yield line.append(" ").append(phrase.plain, "bold" if left[node] < 0 else "").append(name, "dim")
        if left[node] >= 0:
            below = below[-room:]
            pending += [
                (right[node], below + last, below + " " * _GUIDE_WIDTH),
                (left[node], below + fork, below + stem),
            ]


def _xml(text: str) -> str:
    return escape(_printable(text))


def _badge(style: ClassStyle, x: float, y: float, radius: float) -> str:
    return (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{style.fill}" stroke="#666"/>'
        f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" font-size="{radius - 3 * (len(style.mark) > 2)}" font-weight="bold" '
        f'dx=".5" letter-spacing="1" fill="{style.ink}">{style.mark}</text>'
    )


def _tree_shapes(tree: Corpus, styles: list[ClassStyle]) -> tuple[str, float, float]:
    """SVG elements, with their width and height. A node stands midway between its children, above the higher one."""
    words = tree.tokens.to_pylist()
    widths = np.array([max(cell_len(word) * _CHARACTER, 2 * _RADIUS) + _WORD_GAP for word in words])
    centres = (widths.cumsum() - widths / 2).tolist()
    children = list(zip(*(side.tolist() for side in tree.children()), strict=True))
    x: list[float] = []
    level: list[int] = []
    for (left, right), start in zip(children, tree.node_start.tolist(), strict=True):
        x.append(centres[start] if left < 0 else (x[left] + x[right]) / 2)
        level.append(0 if left < 0 else 1 + max(level[left], level[right]))
    y = [_RADIUS + (level[-1] - height) * _LEVEL for height in level]
    baseline = y[0] + _RADIUS + 20
    # Square corners, because a slanted edge could cross the nodes of a lower subtree.
    edges = "".join(
        f"M{x[left]:.1f} {y[left]}V{y[node]}H{x[right]:.1f}V{y[right]}"
        for node, (left, right) in enumerate(children)
        if left >= 0
    )
    shapes = [f'<path d="{edges}" fill="none" stroke="#999" stroke-width="1.5" stroke-linejoin="round"/>']
    for node, label in enumerate(tree.node_label.tolist()):
        style = styles[label]
        shapes.append(f"<g><title>{_xml(style.name)}</title>{_badge(style, x[node], y[node], _RADIUS)}</g>")
    shapes += [
        f'<text x="{at:.1f}" y="{baseline}">{_xml(word)}</text>' for at, word in zip(centres, words, strict=True)
    ]
    return "\n".join(shapes), float(widths.sum()), baseline + 6


def _legend_shapes(styles: list[ClassStyle], width: float) -> tuple[str, float, float]:
    shapes, x, y = [], 0.0, _LINE / 2
    for style in styles:
        entry_width = 38 + cell_len(style.name) * _CHARACTER * 0.75
        if x and x + entry_width > width:
            x, y = 0, y + _LINE
        shapes.append(
            f'{_badge(style, x + 10, y, 10)}<text x="{x + 25:.1f}" y="{y:g}" dy=".35em" text-anchor="start">'
            f"{_xml(style.name)}</text>"
        )
        x, width = x + entry_width, max(width, entry_width)
    return "\n".join(shapes), width, y + _LINE / 2
