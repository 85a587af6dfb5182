"""Random changes to a treebank of many shards, against plain dictionaries of its trees and corrections."""

import os
import random
from collections import Counter

from builders import random_corpus, random_spans
from keeping import check_whole, rows
from sst_toolkit import (
    Corpus,
    Treebank,
    add_to_treebank,
    build_treebank,
    correct_treebank,
    remove_from_treebank,
    write_trees,
)

STEPS = 60 if os.environ.get("CI") else 14


def brackets(bank):
    stored = rows(bank, "sentences", "id", "text", "node_start", "node_end")
    return {id: (text, list(zip(starts, ends, strict=True))) for id, (text, starts, ends) in stored.items()}


def test_trees_ids_and_corrections_follow_a_plain_record(tmp_path, monkeypatch):
    monkeypatch.setattr("sst_toolkit.building.parsed_trees._SHARD_BYTES", 5000)
    monkeypatch.setattr("sst_toolkit.treebank.revision._SMALL_SHARD_ROWS", Counter(sentences=3, phrases=10))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    rng, bank, sources = random.Random(0), tmp_path / "bank", []

    def new_source(trees):
        sources.append(tmp_path / f"{len(sources)}.txt")
        write_trees(random_corpus(trees, seed=rng.random(), lengths=(5, 7), labels=range(-1, 3)), sources[-1])
        return sources[-1]

    build_treebank(new_source(16), bank, split="70/30")
    first, corrections = brackets(bank), {}
    trees, used_ids = dict(first), set(first)
    for step in range(STEPS):
        id = rng.choice(sorted(trees))
        text, spans = trees[id]
        match step % 7 if step < 7 else rng.randrange(7):
            case 0:
                added = add_to_treebank(bank, new_source(3))["sentence_ids"]
                assert used_ids.isdisjoint(added)
                used_ids |= set(added)
                new = {id: tree for id, tree in brackets(bank).items() if id in added}
                trees, first = trees | new, first | new
            case 1:
                phrase = " ".join(text.split()[slice(*rng.choice(spans))])
                corrections[phrase] = rng.randrange(5)
                correct_treebank(bank, labels={phrase: corrections[phrase]})
            case 2:
                trees[id] = text, random_spans(len(text.split()), rng)
                correct_treebank(bank, trees=Corpus.from_spans([text.split()], *zip(*trees[id][1], strict=True)))
            case 3:
                build_treebank(rng.sample(sources, len(sources)), bank)
            case 4:
                id = next((id for id in trees if trees[id] != first[id]), id)
                correct_treebank(bank, lift_trees=id)
                trees[id] = first[id]
            case 5:
                remove_from_treebank(bank, id)
                del trees[id]
                gone = corrections.keys() - rows(bank, "corrections", "text", "label").keys()
                assert all(phrase in text for phrase in gone)
                assert gone.isdisjoint(rows(bank, "phrases", "text", "label"))
                corrections = {phrase: label for phrase, label in corrections.items() if phrase not in gone}
            case 6 if corrections:
                correct_treebank(bank, labels={corrections.popitem()[0]: None})
        assert (brackets(bank), rows(bank, "corrections", "text", "label")) == (trees, corrections)
        check_whole(bank)
    assert len(Treebank.open(bank).card.paths("sentences")) > 2
