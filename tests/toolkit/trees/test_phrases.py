from collections import Counter, defaultdict

import numpy as np

from builders import random_corpus
from sst_toolkit import list_phrases, phrase_id
from sst_toolkit.trees.phrases import format_ids, parse_ids
from sst_toolkit.votes.hashing import hash_keys


def test_ids_never_change():
    assert phrase_id(["We"]) == "p09a7361e91cb073f"
    assert hash_keys([0]).tolist() == [0xE220A8397B1DCDAF]


def test_ids_and_keys_convert_both_ways():
    keys = np.array([0, 1, 2**64 - 1], np.uint64)
    assert format_ids(keys).to_pylist() == ["p" + "0" * 16, "p" + "0" * 15 + "1", "p" + "f" * 16]
    assert parse_ids(format_ids(keys)[1:]).tolist() == keys[1:].tolist()


def test_phrases_equal_a_plain_listing():
    corpus = random_corpus(60, labels=[-1, -1, 0, 3], words=("a", "b", "é"))
    expected = defaultdict(list)
    for number, tree in enumerate(corpus):
        tokens = tree.tokens.to_pylist()
        for start, end, label in zip(tree.node_start, tree.node_end, tree.node_label, strict=True):
            expected[" ".join(tokens[start:end])].append({"tree": number, "start": start, "end": end, "label": label})

    phrases = list_phrases(corpus).to_pylist()
    assert [(phrase["text"], phrase["occurrences"]) for phrase in phrases] == list(expected.items())
    for phrase in phrases:
        labels = Counter(node["label"] for node in phrase["occurrences"] if node["label"] >= 0)
        assert phrase["phrase_id"] == phrase_id(phrase["text"].split())
        assert phrase["conflict"] == (len(labels) > 1)
        assert phrase["label"] == max(sorted(labels), key=labels.get, default=-1)
