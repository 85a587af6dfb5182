"""What people do with a treebank's folders: copy, clone, pull, restore and merge them. Every vote is simulated."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from keeping import build, copy_folder, published, rows, write
from labelling import labels, stored, write_csv
from sst_annotate import Selection, aggregate, collect_votes, import_votes, withdraw_votes
from sst_annotate.aggregation.machines import Machine
from sst_annotate.jobs.sent import sent_jobs
from sst_annotate.judging.journal import Journal
from sst_annotate.page.judges import all_judges
from sst_annotate.page.settings import PageSettings
from sst_annotate.page.site import open_site
from sst_toolkit import (
    SstError,
    Treebank,
    add_to_treebank,
    correct_treebank,
    export_treebank,
    merge_treebanks,
    phrase_id,
    remove_from_treebank,
)
from sst_toolkit.progress import Notes, silent
from sst_toolkit.treebank import writer
from sst_toolkit.votes.pseudonyms import Workers
from voting import TWELVE, blocks, table, tree

NURSE, WAITER = "(-1 (-1 nurse) (-1 rude))\n", "(-1 (-1 waiter) (-1 rude))\n"
FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def bank(tmp_path):
    bank = build(tmp_path, "".join(map(tree, (1, 2, 3, 4))) + NURSE)
    vote(bank, "w1", 13)
    return bank


def vote(bank, worker, value, phrases=TWELVE):
    return import_votes(bank, table(bank.with_name(f"{worker}.csv"), [value] * 12, worker, phrases))


def merged(*banks):
    return Path(merge_treebanks(banks, banks[0].with_name("+".join(bank.name for bank in banks)))["path"])


def both_ways(one, other):
    return [merged(one, other), merged(other, one)]


def values(bank):
    """Each worker's standing answers, whatever they are called."""
    workers = {row["worker"] for row in stored(bank)}
    return sorted(sorted(row["value"] for row in stored(bank) if row["worker"] == worker) for worker in workers)


def pull(bank, source):
    copy_folder(source, bank.name, private=False)


def answer_on_the_page(bank, value):
    with open_site(bank, Selection(judges=9), PageSettings(links=1)) as site:
        [judge] = all_judges(site.desk.store)
        site.desk.vote(judge, site.desk.next(judge)["item"]["ticket"], value)


@pytest.mark.parametrize("erase", [False, True])
def test_the_first_links_of_two_treebanks_are_two_workers(tmp_path, erase):
    one, other = (build(tmp_path, f"(-1 {word})", name=word) for word in ("good", "bad"))
    for bank, value in ((one, 25), (other, 1)):
        answer_on_the_page(bank, value)
        collect_votes(bank)
    if erase:
        withdraw_votes(one, stored(one)[0]["worker"], erase=True)
    for bank in both_ways(one, other):
        assert values(bank) == ([[1]] if erase else [[1], [25]])


def test_a_clone_and_its_origin_give_their_next_workers_different_pseudonyms(bank):
    clone = copy_folder(bank, "clone", private=False)
    vote(clone, "w2", 2)
    vote(bank, "w3", 3)
    pull(bank, clone)
    assert (vote(bank, "w3", 3)["added"], values(bank)) == (12, [[2] * 12, [3] * 12, [13] * 12])
    withdraw_votes(bank, "w3", erase=True)
    assert values(bank) == [[2] * 12, [13] * 12]


def test_two_people_who_began_without_workers_both_go_on_with_the_merged_treebank(tmp_path):
    ours = build(tmp_path, "".join(map(tree, (1, 2, 3, 4))))
    theirs = copy_folder(ours, "theirs")
    for number in (1, 2):
        vote(ours, f"ann{number}", number)
        vote(theirs, f"bob{number}", 20 + number)
        joined = merged(ours, copy_folder(theirs, f"sent{number}", private=False))
        copy_folder(joined, ours.name)
        pull(theirs, joined)
        assert (vote(ours, "ann1", 1)["added"], vote(theirs, "bob1", 21)["added"]) == (0, 0)
    assert withdraw_votes(theirs, "bob1", erase=True)["erased"] == 12
    assert values(merged(ours, copy_folder(theirs, "sent", private=False))) == [[1] * 12, [2] * 12, [22] * 12]


def test_a_job_that_is_out_outlasts_the_pull_of_a_clones_first_votes(tmp_path):
    ours = build(tmp_path, "".join(map(tree, (1, 2, 3, 4))))
    [sheet] = blocks(ours, tmp_path / "job", judges=1)
    vote(clone := copy_folder(ours, "clone", private=False), "bob", 1)
    pull(ours, clone)
    assert import_votes(ours, write_csv(tmp_path / "ann.csv", sheet), worker="ann")["votes"] == 24


def test_a_conflict_that_git_left_in_the_card_is_named(bank, sst):
    card = (bank / "README.md").read_text("utf-8")
    write(bank / "README.md", card.replace("configs:", "<<<<<<< HEAD\n=======\n>>>>>>> theirs\nconfigs:", 1))
    assert "sst merge" in sst("inspect", bank).stderr


def test_copies_of_format_2_that_gave_one_number_to_two_people_merge_with_both(tmp_path):
    """Each gets a second worker as that format numbered them."""
    banks = []
    for name, value in (("one", 2), ("other", 24)):
        bank = shutil.copytree(FIXTURES / "v2/kept", tmp_path / name) / "bank"
        register = Workers(bank)
        register.learn("judge-0009", name)
        register.save()
        vote(bank, name, value, ["good", "very", "not"])
        banks.append(bank)
    for number, order in enumerate((banks, banks[::-1])):
        merge_treebanks(order, output := tmp_path / f"merged{number}")
        assert [answers for answers in values(output) if answers in ([2] * 3, [24] * 3)] == [[2] * 3, [24] * 3]
        assert withdraw_votes(output, "one", erase=True)["erased"] == 3 and [24] * 3 in values(output)


def test_names_survive_a_merge_that_starts_with_a_public_copy(bank):
    for result in both_ways(copy_folder(bank, "public", private=False), bank):
        assert (vote(result, "w1", 13)["added"], values(result)) == (0, [[13] * 12])
        assert list(Workers(result).names.values()) == ["w1"]


def test_a_backup_does_not_bring_back_what_was_undone_since(bank):
    vote(bank, "w2", 25)
    withdraw_votes(bank, "w1")
    aggregate(bank, exclude="w2")
    correct_treebank(bank, labels={"a1": 0}, trees=write(bank.with_name("tree.txt"), "(4 (-1 nurse) (-1 rude))"))
    old = copy_folder(bank, "old")
    withdraw_votes(bank, "w1", restore=True)
    aggregate(bank, include="w2")
    correct_treebank(bank, labels={"a1": None}, lift_trees="train-5")
    for result in both_ways(bank, old):
        assert (values(result), labels(result)) == (values(bank), labels(bank))
        assert (labels(result)["a1"], labels(result)["nurse rude"]) == (3, -1)


def test_an_older_copy_cannot_make_the_private_folder_forget_an_erasure(bank):
    vote(bank, "w2", 25)
    older = copy_folder(bank, "older", private=False)
    withdraw_votes(bank, "w2", erase=True)
    latest = copy_folder(bank, "latest", private=False)
    for copy in (older, latest):
        pull(bank, copy)
        aggregate(bank)
        assert values(bank) == [[13] * 12]
    assert (vote(bank, "w2", 25)["added"], values(bank)) == (0, [[13] * 12])
    assert values(merged(older, latest)) == [[13] * 12]


def test_a_merge_stops_for_answers_that_wait_on_the_page(bank, sst, tmp_path):
    other = copy_folder(bank, "other")
    answer_on_the_page(bank, 7)
    for order in ((bank, other), (other, bank)):
        result = sst("merge", *order, "-o", tmp_path / "merged")
        assert (result.exit_code, "job collect" in result.stderr, (tmp_path / "merged").exists()) == (1, True, False)
    collect_votes(bank)
    assert values(merged(other, bank)) == [[7], [13] * 12]


def test_a_merge_stops_for_a_machines_answers_that_a_killed_run_left(bank):
    other, journal = copy_folder(bank, "other"), Journal(Treebank.open(bank), "llm")
    journal.add(Machine("llm"), {int(phrase_id("a1")[1:], 16): 20})
    with pytest.raises(SstError, match="leave them behind"):
        merged(other, bank)
    journal.collect(Notes(), silent)
    assert [row["value"] for row in stored(merged(other, bank), "machine_votes")] == [20]


def test_jobs_that_are_out_stay_so_in_a_merge(bank, tmp_path):
    other = copy_folder(bank, "other")
    blocks(bank, tmp_path / "ours", judges=2, budget=3)
    blocks(other, tmp_path / "theirs", judges=2, budget=4)
    assert [job["judgements"] for job in sent_jobs(Treebank.open(merged(bank, other)))] == [3, 4]


def test_a_merge_does_not_write_over_a_private_folder_that_was_left(bank):
    other = copy_folder(bank, "other")
    answer_on_the_page(earlier := merged(bank, other), 7)
    shutil.rmtree(earlier)
    with pytest.raises(SstError, match="private"):
        merged(bank, other)


def test_a_merge_that_was_interrupted_can_be_run_again(bank):
    def interrupt(*arguments):
        if (bank.with_name("out.private")).exists():
            raise KeyboardInterrupt

    banks = [bank, copy_folder(bank, "other")]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer, "format_card", interrupt)
        merge_treebanks(banks, bank.with_name("out"))
    assert merge_treebanks(banks, bank.with_name("out"))["votes"] == 12


def test_a_removed_phrase_keeps_the_votes_that_another_text_gave_it_in_a_copy(bank):
    copy = copy_folder(bank, "copy")
    remove_from_treebank(bank, "train-5")
    add_to_treebank(copy, write(bank.with_name("more.txt"), WAITER))
    vote(copy, "w2", 1, ["rude", "nurse"])
    for result in both_ways(bank, copy):
        assert (labels(result)["rude"], values(result)) == (0, [[1], [13] * 12])
        assert "nurse" not in published(result)


def test_new_answers_count_on_a_removed_phrase_that_came_back_in_another_text(bank):
    vote(bank, "w1", 1, ["rude", "nurse"])
    remove_from_treebank(bank, "train-5")
    add_to_treebank(bank, write(bank.with_name("more.txt"), WAITER))
    assert vote(bank, "w1", 2, ["rude", "waiter"])["added"] == 2
    assert values(bank) == [[2, 2] + [13] * 12]


@pytest.mark.parametrize("command", ["inspect", "remove"])
def test_the_next_command_clears_what_a_killed_removal_left(bank, sst, monkeypatch, caplog, command):
    def killed(*arguments, **options):
        copy_folder(bank, "killed")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer, "delete_shards", killed)
        remove_from_treebank(bank, "train-5")
    assert "nurse" not in published(bank)
    result = sst(command, bank.with_name("killed"), *(["--id", "train-5"] if command == "remove" else []))
    assert (result.exit_code, "killed: an earlier command was cut short" in caplog.text) == (0, True)
    assert "nurse" not in published(bank.with_name("killed"))


def test_an_earlier_export_brings_no_removed_document_back_and_doubles_nothing(tmp_path):
    reviews = "id,text\nr1,The nurse was rude. We left (quickly).\nr2,The soup was fine. So was the tea.\n"
    bank = build(tmp_path, reviews, source="reviews.csv", id_column="id")
    export_treebank(bank, tmp_path / "export", format="ptb")
    remove_from_treebank(bank, "r1")
    add_to_treebank(bank, tmp_path / "export/train.txt")
    assert list(rows(bank, "sentences", "id", "text").values()) == ["The soup was fine.", "So was the tea."]


@pytest.mark.parametrize("id", ["train-5", phrase_id("nurse rude")])
def test_a_text_that_only_a_correction_still_holds_can_be_removed(bank, tmp_path, id):
    correct_treebank(bank, labels={"nurse rude": 0})
    build(tmp_path, "".join(map(tree, (1, 2, 3, 4))))
    assert "nurse" in published(bank)
    old = copy_folder(bank, "old")
    assert remove_from_treebank(bank, id)["corrections"] == 1
    for result in (bank, *both_ways(bank, old)):
        assert "nurse" not in published(result) and phrase_id("nurse rude") not in published(result)


def test_two_answers_to_one_question_are_a_reported_conflict(bank):
    copy = copy_folder(bank, "copy")
    vote(bank, "w2", 1, ["a1"])
    vote(copy, "w2", 25, ["a1"])
    result = merge_treebanks([bank, copy], output := bank.with_name("merged"))
    assert [(item["kind"], item["kept"], item["other"]) for item in result["conflicts"]] == [("vote", "1", "25")]
    assert Counter(row["value"] for row in stored(output, "withdrawn_votes")) == {25: 1}


def test_the_same_files_still_give_the_same_bytes(tmp_path):
    votes = "phrase,value,worker\nrude,1,ann\nrude,2,bob\n"
    (tmp_path / "again").mkdir()
    banks = [build(folder, NURSE, votes=votes) for folder in (tmp_path, tmp_path / "again")]
    assert Treebank.open(banks[0]).card == Treebank.open(banks[1]).card


def test_first_builds_from_the_same_trees_give_their_workers_different_pseudonyms(tmp_path):
    banks = [
        build(tmp_path, NURSE, name=name, votes=f"phrase,value,worker\nrude,1,{name}\n") for name in ("ann", "bob")
    ]
    assert len({stored(bank)[0]["worker"] for bank in banks}) == 2


def test_a_clone_made_after_the_last_worker_was_erased_still_takes_a_pull(tmp_path):
    bank = build(tmp_path, "".join(map(tree, (1, 2, 3, 4))), votes=f"phrase,worker,value\n{TWELVE[0]},ann,5\n")
    withdraw_votes(bank, "ann", erase=True)
    clone = copy_folder(bank, "clone", private=False)
    vote(clone, "bob", 9)
    vote(bank, "cy", 17)
    copy_folder(bank, "clone", private=False)
    assert vote(clone, "bob", 9)["added"] == 12
    assert Counter(row["value"] for row in stored(clone)) == {9: 12, 17: 12}
