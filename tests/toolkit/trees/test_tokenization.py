import random
import re

import numpy as np
import pytest

from sst_toolkit import SstError
from sst_toolkit.building.splits import assign_folds, assign_parts, group_keys, parse_shares
from sst_toolkit.trees.tokenization import split_sentences, split_tokens, tokenize


@pytest.mark.parametrize(
    ("sentence", "tokens"),
    [
        ("This isn't a bad film.", "This is n't a bad film ."),
        ("It’s “fine” — I can’t say more…", "It 's `` fine '' -- I ca n't say more ..."),
        ('He said "no (twice)."', "He said `` no ( twice ) . ''"),
        ("A 'classic' of the '70s, cannot miss", "A ` classic ' of the '70s , can not miss"),
        ("Mr. Lee paid $3.50 for 1/2 of it!!!", "Mr. Lee paid $ 3.50 for 1/2 of it !!!"),
        ("See https://example.com/a?b=1, or #film :)", "See https://example.com/a?b=1 , or #film :)"),
        ('A "so-called effect."', "A `` so-called effect . ''"),
        ('the " new " one', "the `` new '' one"),
        ("\x1b[32mcafe\u0301\x1b[0m", "café"),
        ("Lovely.😀👍🏽", "Lovely . 😀 👍🏽"),
        ("-LRB- it is n't `` bad '' -RRB-", "( it is n't `` bad '' )"),
    ],
)
def test_tokens_follow_sst(sentence, tokens):
    assert tokenize(sentence) == tokens.split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee came at 8 a.m. on Monday.", "Why?", "No idea."],
        ['"Run!" she said.', "“We ran.”", "The end."],
        ["it is slow . . . and long .", "i left ."],
    ],
)
def test_sentences_are_split_and_kept_as_written(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_tokenized_lines_split_only_on_plain_spaces():
    assert split_tokens(" -LRB-  8\u00a01\\/2\tisn't ") == ["(", "8\u00a01/2", "isn't"]


def test_no_letter_is_lost_from_any_text():
    rng = random.Random(0)
    pieces = [*"ab É.,!?'\"()-*#@:/’“\n\x01\u00a0😀", "n't", "http://x", "...", "Mr."]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 15)))
        tokens = [token for sentence in split_sentences(text) for token in tokenize(sentence)]
        assert re.findall(r"\w", "".join(tokens)) == re.findall(r"\w", text)
        assert all(token and not re.search(r"[\x00-\x20]", token) for token in tokens), text


def test_splits_are_exact_stratified_and_seeded():
    groups, labels = group_keys([f"text {number}" for number in range(1000)]), np.arange(1000) < 100
    parts = assign_parts(groups, labels, parse_shares("49/21/30"), seed=1)
    assert np.bincount(parts).tolist() == [490, 210, 300]
    assert np.bincount(parts[labels]).tolist() == [49, 21, 30]
    assert (assign_parts(groups[::-1], labels[::-1], parse_shares("49/21/30"), seed=1) == parts[::-1]).all()
    assert (assign_parts(groups, labels, parse_shares("49/21/30"), seed=2) != parts).any()


def test_identical_texts_share_a_fold():
    texts = [f"Text {number}" for number in range(50)] + [f"text  {number}" for number in range(50)]
    folds = assign_folds(texts, np.arange(100) % 3, k=5)
    assert (folds[:50] == folds[50:]).all()
    assert np.bincount(folds).tolist() == [20] * 5


@pytest.mark.parametrize("split", ["80/10/5", "80", "a/b/c", "110/-5/-5", "nan/1/1"])
def test_a_bad_split_is_refused(split):
    with pytest.raises(SstError, match="add up to 100"):
        parse_shares(split)
