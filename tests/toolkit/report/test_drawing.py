import io
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from builders import random_corpus, right_branching
from sst_toolkit import EXPERIENCE_PROJECT, SST, Scheme, SstError, draw, parse_trees
from sst_toolkit.report.drawing import svg_tree, terminal_tree
from sst_toolkit.report.palette import class_styles

SVG = "{http://www.w3.org/2000/svg}"
# Viénot, Brettel and Mollon's matrices (1999), on linear RGB.
VISION = {
    "full": np.eye(3),
    "protanopia": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "deuteranopia": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}


def printed(renderable, width=60, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=stream, width=width, color_system=None).print(renderable)
    stream.seek(0)
    return stream.read().splitlines()


def linear(colour):
    return (np.array(list(bytes.fromhex(colour[1:]))) / 255) ** 2.2


def test_a_terminal_without_colour_still_shows_every_label():
    tree = parse_trees("(3 (1 not) (0 (-1 very) (0 bad)))")
    assert printed(terminal_tree(tree, SST)) == [
        " +   not very bad  positive",
        "├─  −   not  negative",
        "└─  −−  very bad  very negative",
        "   ├─  ?   very",
        "   └─  −−  bad  very negative",
    ]
    assert printed(terminal_tree(tree, SST), encoding="ascii")[2] == "`-  --  very bad  very negative"


def test_text_stays_text():
    words = ["<script>", "[red]x[/]", ":smile:", "&amp;", "😀", "\x9b31m", "\ufffe"]
    shown = [*words[:-2], "\ufffd31m", "\ufffd"]
    tree, scheme = right_branching([words]).with_labels([0] * 13), Scheme.categories(["<a>\x1b[0m", "b"])
    picture = ElementTree.fromstring(svg_tree(tree, scheme))
    assert [text.text for text in picture.findall(f"{SVG}g/{SVG}text")] == [*shown, "0", "<a>\ufffd[0m"]
    assert printed(terminal_tree(tree, scheme), 100)[0] == f" 0  {' '.join(shown)}  <a>\ufffd[0m"


@pytest.mark.parametrize("shape", ["left", "right"])
def test_a_chain_deeper_than_the_recursion_limit_keeps_its_words_in_view(shape):
    tree = random_corpus(1, lengths=(1100, 1100), shape=shape, words=["word"])
    lines = printed(terminal_tree(tree, SST))
    assert len(lines) == 2199
    assert all("word" in line and cell_len(line) <= 60 for line in lines)
    assert svg_tree(tree, SST).count("<title>") == 2199


def test_a_notebook_gets_every_tree_and_no_two_nodes_overlap():
    trees = random_corpus(5, seed=1)
    groups = ElementTree.fromstring(draw(trees)._repr_svg_()).findall(f"{SVG}g")[:-1]
    for tree, group in zip(trees, groups, strict=True):
        assert [title.text for title in group.iter(f"{SVG}title")] == [SST.classes[c] for c in tree.node_label]
        centres = [complex(float(c.get("cx")), float(c.get("cy"))) for c in group.iter(f"{SVG}circle")]
        assert all(abs(a - b) >= 26 for a, b in combinations(centres, 2))


def test_what_cannot_be_drawn_is_explained():
    with pytest.raises(SstError, match="more than the 50"):
        draw(random_corpus(51))
    with pytest.raises(SstError, match="one tree"):
        svg_tree(random_corpus(2))
    with pytest.raises(SstError, match="label 4"):
        draw(parse_trees("(4 a)"), Scheme.categories(["a", "b"]))


@pytest.mark.parametrize("classes", [2, 3, 4, 7, 8, 20, 256])
def test_every_class_of_any_scheme_has_its_own_mark_in_a_legible_ink(classes):
    names = [f"class {number}" for number in range(classes)]
    for scheme in (Scheme.categories(names), Scheme.slider(names, ticks=1000)):
        styles = class_styles(scheme)
        assert len({style.mark for style in styles}) == classes + 1
        for style in styles:
            dark, light = sorted(linear(colour) @ [0.2126, 0.7152, 0.0722] for colour in (style.fill, style.ink))
            assert (light + 0.05) / (dark + 0.05) >= 4.5


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize("scheme", [SST, EXPERIENCE_PROJECT], ids=["sst", "ep"])
def test_colours_stay_apart_under_colour_blindness(scheme, vision):
    seen = [np.clip(VISION[vision] @ linear(style.fill), 0, 1) ** (1 / 2.2) for style in class_styles(scheme)[:-1]]
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.2
