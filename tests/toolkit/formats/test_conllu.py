import random
import re

import pytest

from sst_toolkit import SstError, build_treebank
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.dependencies import dependency_spans


def conllu(words, *comments):
    """Words are written `form/head/relation`, or `first-last=form` for a range."""
    lines, number = [f"# {comment}" for comment in comments], 0
    for word in words.split():
        if "=" in word:
            lines.append("\t".join([*word.split("="), *"_" * 8]))
        else:
            form, head, relation = word.split("/")
            lines.append("\t".join([str(number := number + 1), form, *"____", head, relation, "_", "_"]))
    return "\n".join(lines) + "\n\n"


@pytest.fixture
def build(tmp_path):
    def run(text, name="parsed.conllu", **options):
        (tmp_path / name).write_bytes(text.encode())
        return build_treebank(tmp_path / name, tmp_path / "bank", **options)

    return run


def brackets(bank):
    trees = bank.table("sentences")["ptb"].to_pylist()
    return [re.sub(r"\(-?\d ", "(", re.sub(r"\(-?\d ([^\s()]+)\)", r"\1", tree)) for tree in trees]


TEA = "Tea/2/nsubj helps/0/root"


@pytest.mark.parametrize(
    ("words", "tree"),
    [
        ("It/5/nsubj is/5/cop not/5/advmod very/5/advmod warm/0/root ./5/punct", "((It (is (not (very warm)))) .)"),
        ("We/3/nsubj never/3/advmod liked/0/root the/5/det bed/3/obj", "(We (never (liked (the bed))))"),
        # "about noise" belongs to "Complaints", across the verb.
        ("Complaints/2/nsubj came/0/root about/4/case noise/1/nmod", "(Complaints (came (about noise)))"),
        ("Ab/0/root 2-3=zum zu/4/case dem/4/det Essen/1/obl", "(Ab (zum Essen))"),
        ("1-2=don't do/3/aux n't/3/advmod go/0/root", "(do (n't go))"),
        ("Yes/0/root no/0/root", "(Yes no)"),
    ],
)
def test_dependencies_become_brackets(build, words, tree):
    assert brackets(build(conllu(words))) == [tree]


def test_every_unbroken_subtree_of_any_dependency_tree_is_a_node():
    rng = random.Random(0)
    for _ in range(400):
        order = rng.sample(range(n := rng.randint(1, 12)), n)
        heads = [-1] * n
        for index, word in enumerate(order[1:], 1):
            heads[word] = rng.choice(order[:index])
        spans = dependency_spans(heads, rng.choices(["obj", "nsubj", "punct", "odd"], k=n))
        Corpus.from_spans([["w"] * n], *zip(*spans, strict=True))
        under = {word: {word} for word in order}
        for word in reversed(order[1:]):
            under[heads[word]] |= under[word]
        assert {
            (min(words), max(words) + 1) for words in under.values() if max(words) - min(words) < len(words)
        } <= set(spans)


def test_text_offsets_and_labels_come_from_comments(build):
    text = conllu("Tea/2/nsubj helps/0/root !/2/punct", "text = Tea  helps!", "label = good") + conllu(
        TEA, "label = bad"
    )
    first, second = build(text, name="parsed.txt").table("sentences").to_pylist()
    assert (first["text"], first["token_start"], first["token_end"]) == ("Tea  helps!", [0, 5, 10], [3, 10, 11])
    assert (second["text"], first["label"], second["label"]) == ("Tea helps", 1, 0)


@pytest.mark.parametrize(
    ("comments", "sizes"), [(["newdoc", "", ""], [2, 2, 2]), (["newdoc id = a", "", "newdoc id = b"], [4, 2])]
)
def test_several_newdoc_comments_make_documents(build, comments, sizes):
    assert (
        build("".join(conllu(TEA, comment) for comment in comments)).table("documents")["n_tokens"].to_pylist() == sizes
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n\n", "\n").rstrip(),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("2\thelps", "1.1\tit" + "\t_" * 8 + "\n2\thelps"),
    ],
)
def test_the_file_may_be_saved_otherwise(build, saved):
    assert brackets(build(saved(conllu(TEA) * 2))) == ["(Tea helps)"] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu("a/2/dep b/1/dep"), "line 1: this sentence's heads do not all lead to a root"),
        (conllu("a/0/root b/7/dep"), "line 2: '7' is not a head"),
        (conllu("a/_/_"), "not only a tagger"),
        (conllu(TEA).replace("2\thelps", "3\thelps"), "line 2: this word has the number 3"),
        (conllu("1-5=ab a/0/root b/1/dep"), "line 1: the range 1-5"),
        (conllu(TEA) + "Tea helps\n", "line 4: 'Tea helps' is not a word of CoNLL-U"),
    ],
)
def test_faults_are_named_with_their_line(build, text, message):
    with pytest.raises(SstError, match=message):
        build(text)


def test_a_damaged_file_builds_or_is_refused(build):
    rng = random.Random(0)
    text = conllu("Ab/0/root 2-3=zum zu/4/case dem/4/det Essen/1/obl", "newdoc") * 2
    refused = 0
    for _ in range(40):
        cut = rng.choice([match.start() for match in re.finditer(r"[\d\n-]", text)])
        try:
            assert len(build(text[:cut] + rng.choice(["", *"0129.-\t\n#"]) + text[cut + 1 :]).corpus())
        except SstError:
            refused += 1
    assert 0 < refused < 40
