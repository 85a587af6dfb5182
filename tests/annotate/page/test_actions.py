import random
import sqlite3
from collections import Counter

import pytest

from builders import right_branching
from sst_annotate.jobs.page_store import pending_votes
from sst_annotate.page.actions import MAX_UNDO
from sst_annotate.page.external_votes import Elsewhere
from sst_annotate.page.judges import Refusal
from sst_annotate.page.settings import PageSettings
from sst_toolkit import Treebank, build_treebank, phrase_id
from sst_toolkit.votes.pseudonyms import Workers

HOLD_SECONDS = 60 * PageSettings().hold_minutes


def stored(bank):
    return pending_votes(bank, Workers(bank)).to_pylist()


def import_votes(sst, bank, rows):
    path = bank.with_name("votes.csv")
    path.write_text("phrase,worker,value\n" + rows)
    assert sst("job", "import", bank, path).exit_code == 0


def test_each_phrase_goes_to_n_judges_and_never_twice_to_one(page, words):
    page.start(words, judges=2)
    assert page.next("ann")["total"] == 6
    answered = [page.answer_all(name) for name in ("ann", "bo", "cy")]
    assert len(set(answered[0])) == 6
    assert answered == [answered[0], answered[0], []]
    assert page.desk.backlog.lacking() == {"missing": 0, "unfinished_phrases": 0}


def test_a_held_phrase_is_kept_for_its_judge_through_a_restart(page, words):
    held = page.start(words, judges=1).next("ann")["item"]
    page.start(words, judges=1)
    assert held["text"] not in page.answer_all("bo")
    assert page.next("ann")["item"] == held


def test_an_abandoned_phrase_returns_and_a_late_answer_is_still_stored(page, words):
    held = page.start(words, judges=1).next("ann")["item"]
    page.now += HOLD_SECONDS + 1
    assert held["text"] in page.answer_all("bo")
    assert page.next("ann")["item"] is None
    assert page.vote("ann", held, 3)["done"] == 1
    assert len(stored(words)) == 7


def test_a_judge_back_from_a_break_gets_the_same_ticket(page, words):
    held = page.start(words).next("ann")["item"]
    page.now += HOLD_SECONDS + 1
    assert page.next("ann")["item"] == held


def test_repeated_requests_change_nothing(page, words):
    item = page.start(words).next("ann")["item"]
    assert page.vote("ann", item, 5) == page.vote("ann", item, 5)
    with pytest.raises(Refusal, match="another window"):
        page.vote("ann", item, 6)
    assert [vote["value"] for vote in stored(words)] == [5]
    assert page.undo("ann", item) == page.undo("ann", item) == page.vote("ann", item, 5)
    assert stored(words) == []


def test_undone_phrases_come_again_in_their_order(page, words):
    state, texts = page.start(words).next("ann"), []
    for _ in range(3):
        texts.append(state["item"]["text"])
        state = page.vote("ann", state["item"], 1)
    for _ in range(3):
        state = page.undo("ann", state["last"])
    assert (state["done"], state["last"]) == (0, None)
    assert page.answer_all("ann")[:3] == texts


def test_undo_goes_back_a_limited_way(page, bank):
    state = page.start(bank, judges=4).next("ann")
    first = state["item"]
    for _ in range(MAX_UNDO + 1):
        state = page.vote("ann", state["item"], 1)
    while state["last"]:
        state = page.undo("ann", state["last"])
    assert state["done"] == 1
    with pytest.raises(Refusal, match="no longer"):
        page.undo("ann", first)


def test_votes_in_the_treebank_count_and_are_not_asked_for_again(page, words, sst):
    import_votes(sst, words, "good,ANN,20\nbad,x,2\nbad,y,3\n")
    page.start(words, judges=2)
    assert sorted(page.answer_all("ann")) == ["dull", "fine", "odd", "warm"]
    assert sst("job", "collect", words).exit_code == 0
    page.start(words, judges=2)
    assert page.answer_all("ann") == []
    assert sorted(page.answer_all("bo")) == ["dull", "fine", "good", "odd", "warm"]


def test_imports_and_exclusions_take_effect_while_serving(page, words, sst):
    page.start(words, judges=2)
    import_votes(sst, words, "good,ann,20\nbad,x,2\nbad,y,3\n")
    page.desk.backlog.follow(Elsewhere(Treebank.open(words)))
    assert sorted(page.answer_all("ann")) == ["dull", "fine", "odd", "warm"]
    assert page.desk.backlog.lacking()["missing"] == 5

    assert sst("aggregate", words, "--exclude", "ann").exit_code == 0
    page.desk.backlog.follow(Elsewhere(Treebank.open(words)))
    assert page.desk.backlog.lacking()["missing"] == 10
    assert page.answer_all("ann") == []


def test_the_adaptive_rule_follows_the_votes_as_they_come(page, words):
    page.start(words, adaptive=True)
    page.answer_all("ann")
    page.answer_all("bo", lambda text: 25 if text == "odd" else 13)
    assert page.answer_all("cy") == ["odd"]


def test_the_budget_holds_for_adaptive_votes_and_restarts(page, words):
    for name, value in [("ann", 1), ("bo", 25), ("cy", 13), ("di", 13)]:
        page.start(words, adaptive=True, budget=7).answer_all(name, lambda text, value=value: value)
    assert len(stored(words)) == 7


def test_counts_that_came_with_a_document_are_votes(page, tmp_path):
    (tmp_path / "texts.csv").write_text("text,calm,glad\nOne vote.,1,0\nThree votes.,2,1\n")
    options = {"vote_columns": ["calm", "glad"], "min_votes": 1, "parser": right_branching}
    page.start(build_treebank(tmp_path / "texts.csv", tmp_path / "bank", **options))
    assert [page.answer_all(name, lambda text: 0) for name in "abc"] == [["One vote."], ["One vote."], []]


def test_gold_checks_come_at_their_share_and_are_marked(page, bank, tmp_path):
    (tmp_path / "gold.csv").write_text("phrase,label\n" + "".join(f"check {n},positive\n" for n in range(50)))
    page.start(bank, PageSettings(gold=tmp_path / "gold.csv", gold_share=0.2, quota=40), judges=4)
    checks = [text for text in page.answer_all("ann") if text.startswith("check")]
    assert 7 <= len(set(checks)) == len(checks) <= 9
    assert {vote["phrase_id"] for vote in stored(bank) if vote["gold"] == 3} == set(map(phrase_id, checks))


def test_phrases_past_the_limit_of_a_run_are_counted(page, words, monkeypatch):
    monkeypatch.setattr("sst_annotate.page.work.MAX_ITEMS", 4)
    assert page.start(words).site.links("")["postponed_phrases"] == 2
    assert len(page.answer_all("ann")) == 4


def test_a_participant_gets_the_code_at_the_quota_or_when_phrases_run_out(page, words):
    page.start(words, PageSettings(quota=4, completion_code="C0DE"), judges=1)
    first = page.next("p1")
    assert (first["code"], first["total"]) == (None, 4)
    assert [len(page.answer_all(name)) for name in ("p1", "p2", "p3")] == [4, 2, 0]
    assert [page.next(name)["code"] for name in ("p1", "p2", "p3")] == ["C0DE", "C0DE", None]
    with pytest.raises(Refusal, match="no longer"):
        page.undo("p1", first["item"])


def test_a_full_disk_acknowledges_nothing_and_strands_no_phrase(page, bank):
    state = page.start(bank, judges=4).next("ann")
    total = state["total"]
    page.desk.store.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        while True:
            state = page.vote("ann", state["item"], 7)
    assert len(stored(bank)) == state["done"]
    assert page.next("ann") == state
    page.desk.store.execute("PRAGMA max_page_count = 100000")
    page.answer_all("ann")
    assert len(stored(bank)) == total


@pytest.mark.parametrize("seed", range(2))
def test_any_mix_of_votes_undos_breaks_restarts_and_collects_keeps_just_the_standing_votes(page, words, sst, seed):
    rng, names, standing = random.Random(seed), ["ann", "bo", "cy", "di"], {}
    page.start(words)
    for _ in range(120):
        name, action = rng.choice(names), rng.random()
        state = page.next(name)
        if action < 0.5 and (item := state["item"]):
            assert (name, phrase_id(item["text"])) not in standing
            standing[name, phrase_id(item["text"])] = value = rng.choice([1, 25])
            for _ in range(rng.randint(1, 2)):
                page.vote(name, item, value)
        elif 0.5 <= action < 0.8 and (last := state["last"]):
            del standing[name, phrase_id(last["text"])]
            page.undo(name, last)
        elif 0.8 <= action < 0.86:
            page.now += HOLD_SECONDS + 1
        elif 0.86 <= action < 0.92:
            page.start(words)
        elif action >= 0.92:
            assert sst("job", "collect", words).exit_code == 0

    assert sst("job", "collect", words).exit_code == 0
    real = Workers(words).names
    votes = Treebank.open(words).table("votes").to_pylist()
    assert sorted(((real[vote["worker"]], vote["phrase_id"]), vote["value"]) for vote in votes) == sorted(
        standing.items()
    )
    page.now += HOLD_SECONDS + 1
    page.start(words)
    for name in names:
        page.answer_all(name)
    assert list(Counter(vote["phrase_id"] for vote in stored(words)).values()) == [3] * 6
