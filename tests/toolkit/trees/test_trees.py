import random

import numpy as np
import pytest
from nltk import Tree

from builders import random_corpus
from sst_toolkit import Corpus, SstError, from_nltk, parse_trees, read_trees, to_nltk, write_trees
from sst_toolkit.limits import MAX_TREE_TOKENS
from sst_toolkit.progress import Notes
from sst_toolkit.trees.brackets import read_any, read_binary
from sst_toolkit.trees.ptb import format_trees, iter_trees, looks_like_trees, parse_blocks

AWKWARD = ("(", ")", ":-)", "\\", "a\\b", "8\u00a01/2", "é", "😀", "-1", "2", "#", "|")


def lines(corpus):
    return format_trees(corpus).to_pylist()


def columns(corpus):
    numbers = (corpus.token_offsets, corpus.node_start, corpus.node_end, corpus.node_label)
    return corpus.tokens.to_pylist(), corpus.leaves.to_pylist(), *(column.tolist() for column in numbers)


def test_nodes_are_in_post_order():
    corpus = parse_trees("(1 (2 not) (4 (2 very) (3 good)))")
    assert corpus.node_start.tolist() == [0, 1, 2, 1, 0]
    assert corpus.node_end.tolist() == [1, 2, 3, 3, 3]
    assert corpus.node_label.tolist() == [2, 2, 3, 4, 1]
    assert [side.tolist() for side in corpus.children()] == [[-1, -1, -1, 1, 0], [-1, -1, -1, 2, 3]]
    assert corpus.node_texts().to_pylist() == ["not", "very", "good", "very good", "not very good"]


@pytest.mark.parametrize("seed", range(5))
def test_both_readers_undo_the_writer(seed):
    corpus = random_corpus(30, seed=seed, labels=range(-1, 5), words=AWKWARD)
    text = "\n".join(lines(corpus))
    assert columns(read_binary(np.frombuffer(text.encode(), np.uint8), 5)) == columns(corpus)
    assert columns(read_any(text, classes=5, notes=Notes())) == columns(corpus)


def test_reader_and_writer_agree_with_nltk():
    corpus = random_corpus(40)
    trees = [Tree.fromstring(line) for line in lines(corpus)]
    assert to_nltk(corpus) == trees
    assert columns(from_nltk(trees)) == columns(corpus)
    pretty = "\n\n".join(tree.pformat(margin=20) for tree in trees)
    assert columns(parse_trees(pretty)) == columns(corpus)


def test_a_tree_may_straddle_blocks():
    corpus = random_corpus(20)
    text = "\n".join(tree.pformat(margin=20) for tree in to_nltk(corpus)) + "\n"
    blocks = enumerate(text.splitlines(keepends=True), 1)
    assert columns(Corpus.concat(list(parse_blocks(blocks)))) == columns(corpus)


def test_escapes_are_kept_for_ptb_and_undone_for_people():
    text = r"(2 (2 -LRB-) (2 (2 1\/2) (2 (2 \*) (2 3/4))))"
    assert parse_trees(text).tokens.to_pylist() == ["(", "1/2", "*", "3/4"]
    assert lines(parse_trees(text)) == [text]


def test_views_and_copies_hold_the_right_trees():
    corpus = random_corpus(10)
    expected = lines(corpus)
    assert lines(corpus[3]) == expected[3:4]
    assert lines(corpus[-1]) == expected[-1:]
    assert lines(corpus[2:7][1:3]) == expected[3:5]
    assert lines(corpus[::-2]) == expected[::-2]
    assert lines(corpus[4:4]) == []
    assert lines(Corpus.concat([corpus[5:], corpus.take([0, 0])])) == expected[5:] + expected[:1] * 2


@pytest.mark.parametrize("shape", ["left", "right"])
def test_the_deepest_tree_round_trips(shape, tmp_path):
    corpus = random_corpus(1, lengths=(MAX_TREE_TOKENS, MAX_TREE_TOKENS), shape=shape)
    write_trees(corpus, tmp_path / "deep.txt")
    assert columns(read_trees(tmp_path / "deep.txt")) == columns(corpus)
    assert columns(parse_trees(f"(ROOT {lines(corpus)[0]})")) == columns(corpus)
    assert columns(from_nltk(to_nltk(corpus))) == columns(corpus)


@pytest.mark.parametrize(
    "text", ["(2 (2 a) " * MAX_TREE_TOKENS + "(2 a)" + ")" * MAX_TREE_TOKENS, "(" * 1_000_000], ids=["long", "deep"]
)
def test_larger_trees_are_refused(text):
    with pytest.raises(SstError, match="limit"):
        parse_trees(text)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("(S (NP (PRP It)) (VP (VBZ works)) (. .))", "(It (works .))"),
        ("(ROOT (NP (DT a) (JJ very) (JJ good) (NN film)))", "(a (very (good film)))"),
        ("(VP (RB never) (VB give) (NP (PRP it)) (PRT (RP up)))", "(never ((give it) up))"),
        ("(NP (NN salt) (CC and) (NN pepper))", "((salt and) pepper)"),
        ("( (S (NP-SBJ-1 (-NONE- *)) (VP=2 (VB go) (NP (-NONE- *T*-1))) (. !)) )", "(go !)"),
        ("(ROOT (S (VB go)) (. .) (S (VB stop)) (. .))", "(((go .) stop) .)"),
        ("((the film) (is good))", "((the film) (is good))"),
        ("( ( I agree ) . )", "((I agree) .)"),
        ("(_ (_ a) (_ b))", "(a b)"),
    ],
)
def test_other_trees_are_binarized_around_heads(source, expected):
    def unlabelled(tree):
        return tree[0] if isinstance(tree[0], str) else f"({unlabelled(tree[0])} {unlabelled(tree[1])})"

    corpus = parse_trees(source)
    assert unlabelled(to_nltk(corpus)[0]) == expected
    assert set(corpus.node_label.tolist()) == {-1}


def test_binarizing_keeps_sentiment_labels_and_leaves_new_nodes_without():
    assert lines(parse_trees("(4 (2 a) (3 b) (1 c))")) == ["(4 (-1 (2 a) (3 b)) (1 c))"]
    assert lines(parse_trees("(ROOT (4 (3 (2 a) (0 (1 b)))))")) == ["(4 (2 a) (0 b))"]


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("(2 (2 a) (2 b)", "not closed"),
        ("(2 (2 a) (2 b)))", "closes nothing"),
        ("(2 (2 a) (2 b)) junk", "outside any tree"),
        ("(7 (2 a) (2 b))", "not a class"),
        ("(2.5 (2 a) (2 b))", "not a class"),
        ("(2 (good a) (2 b))", "not a class number"),
        ("(2 (2) (2 b))", "holds no word"),
    ],
)
def test_a_bad_tree_is_named_by_file_and_line(second_line, cause, tmp_path):
    path = tmp_path / "trees.txt"
    path.write_text(f"(2 a)\n{second_line}\n(2 (2 c) (2 d))\n")
    with pytest.raises(SstError, match=cause) as error:
        list(iter_trees(path, classes=5))
    assert (error.value.path, error.value.line) == (path, 2)


def test_a_missing_and_a_spare_bracket_do_not_cancel_out():
    with pytest.raises(SstError, match="line 1"):
        parse_trees("(2 (2 a) (2 b)\n(2 (2 c) (2 d)))")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf(3 (2 a) (3 b))\r\n(2 c)\r\n",
        b"(3 (2 a) (3 b))\r(2 c)",
        b"\n\n(3\t(2 a)  (3 b) )  \n\n(2 c)\n\n",
        b"My trees\n\n(3 (2 a) (3 b)) (2 c)",
        b"# text = a b :)\n(3 (2 a) (3 b))\n# text = c\n(2 c)\n",
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "trees.txt").write_bytes(saved)
    assert lines(read_trees(tmp_path / "trees.txt")) == ["(3 (2 a) (3 b))", "(2 c)"]


def test_prose_in_brackets_is_not_a_tree():
    prose = ["(2 stars) Dull.", "(sigh) so (very) long", "(Spoilers ahead)", "(I think (maybe) not) fine", "Good."]
    prose += ["(A masterpiece)", "(10 stars)", "(Not bad (really))", "((sigh)) No.", "Good.\n(5 stars)\nBad."]
    assert not any(map(looks_like_trees, prose))
    assert all(map(looks_like_trees, ["(2 good)", "(ROOT\n  (S", "( (S (NP", "(3 (2 a) (2 b)", "((a b) (c d))"]))


def test_spans_that_are_no_tree_are_refused():
    with pytest.raises(SstError, match="binary trees"):
        Corpus.from_spans([["a", "b"]], [1, 0, 0], [2, 1, 2])


def test_damaged_trees_give_a_result_or_our_error_and_the_readers_agree():
    rng = random.Random(0)
    fast = 0
    for _ in range(1500):
        text = list("(3 (2 a) (-1 (2 b) (4 c)))\n(2 d)\n")
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = rng.choice(["(", ")", " ", "\n", "2", "x", "-", "", "(2 e)", "\u00a0"])
        text = "".join(text)
        quick = read_binary(np.frombuffer(text.encode(), np.uint8), 5)
        try:
            general = read_any(text, classes=5, notes=Notes())
        except SstError:
            assert quick is None, text
            continue
        assert general.is_well_formed()
        if quick is not None:
            fast += 1
            assert columns(quick) == columns(general), text
    assert fast > 50


def test_code_nodes_of_transcripts_are_no_words():
    text = "( (CODE (SYM SpeakerB2) (. .)))\n( (CODE <B>))\n( (S (CODE <COUGH>) (NP (PRP we)) (VP (VBD left))))"
    assert parse_trees(text).token_lists() == [["we", "left"]]
