import random

from builders import random_corpus, random_spans, right_branching
from reading import write_files
from sst_toolkit import build_treebank
from sst_toolkit.trees.labelled_spans import with_span_labels


def nodes(tree):
    spans = zip(tree.node_start.tolist(), tree.node_end.tolist(), strict=True)
    return dict(zip(spans, tree.node_label.tolist(), strict=True))


def test_every_span_of_another_tree_can_be_labelled():
    rng = random.Random(0)
    for tree in random_corpus(100, labels=[-1]):
        labels = {span: rng.randrange(5) for span in random_spans(len(tree.tokens), rng) if rng.random() < 0.3}
        labelled, left_out = with_span_labels(tree, labels)
        assert ({span: label for span, label in nodes(labelled).items() if label >= 0}, left_out) == (labels, 0)
        assert nodes(with_span_labels(tree, {})[0]) == nodes(tree)


def test_of_two_spans_that_cross_the_first_stays():
    labelled, left_out = with_span_labels(right_branching([list("abc")]), {(0, 2): 1, (1, 3): 4})
    assert (nodes(labelled)[0, 2], left_out) == (1, 1)


def test_a_sentence_and_its_phrases_count_from_the_same_number(tmp_path):
    files = write_files(tmp_path, {"t.txt": "5 so calm\n1 so\n"})
    bank = build_treebank(files, tmp_path / "bank", format="corenlp", first_label=1, parser=right_branching)
    assert bank.table("sentences")["ptb"].to_pylist() == ["(4 (0 so) (-1 calm))"]


def test_corenlps_phrases_label_nodes_even_against_the_parser(tmp_path):
    files = write_files(tmp_path, {"t.txt": "1 Not very calm.\n4 very calm\n3 calm\n\n\n3 Calm. Calm\n3 Calm\n"})
    bank = build_treebank(files, tmp_path / "bank", format="corenlp", parser=right_branching)
    assert bank.table("sentences")["ptb"].to_pylist() == [
        "(1 (-1 Not) (-1 (4 (-1 very) (3 calm)) (-1 .)))",
        "(3 (3 Calm) (-1 (-1 .) (3 Calm)))",
    ]
