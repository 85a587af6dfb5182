"""Other people's labelling projects. The texts and the votes are invented."""

import json

import pytest

from builders import right_branching
from labelling import stored, write_csv
from reading import read_files
from sst_annotate import import_votes
from sst_toolkit import SstError, build_treebank

TEA, BUN = "The tea was fragrant.", "A dry bun, sadly."
HEAD = "HITId,AssignmentId,WorkerId,AssignmentStatus,"


def annotation(number, user, control="mood", **value):
    return {"id": number, "completed_by": user, "result": [{"from_name": control, "type": "choices", "value": value}]}


STUDIO = [
    {
        "data": {"review": TEA, "shop": "north"},
        "annotations": [annotation(1, 1, choices=["glad"]), annotation(2, {"id": 2}, choices=["glad"])],
    },
    {
        "data": {"review": BUN, "shop": "south"},
        "annotations": [
            annotation(3, 1, choices=["sad"]),
            annotation(4, 2, choices=["glad"]) | {"was_cancelled": True},
        ],
    },
]
FLAT = [
    {"review": text, "id": task, "mood": mood, "annotator": user, "annotation_id": number, "lead_time": 2}
    for number, (task, text, mood, user) in enumerate([(1, TEA, "glad", 1), (1, TEA, "glad", 2), (2, BUN, "sad", 1)], 1)
]


def quoted(value):
    return '"' + json.dumps(value).replace('"', '""') + '"'


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


LAYOUTS = {
    "one item a task": {
        "r.csv": f"{HEAD}Input.review,Answer.mood,Answer.comment\n"
        f'H,A,u,Approved,{TEA},glad,\nH,B,v,Approved,{TEA},glad,ok\nI,C,u,Submitted,"{BUN}",sad,\n'
    },
    "two items, sorted as text": {
        "r.csv": f"{HEAD}Input.text_10,Input.text_2,Answer.q10.label,Answer.q2.label\n"
        f'H,A,u,Approved,"{BUN}",{TEA},sad,glad\nI,B,v,Approved,,{TEA},,glad\n'
    },
    "radio buttons": {
        "r.csv": f"{HEAD}Input.text,Answer.mood.glad,Answer.mood.sad\n"
        f'H,A,u,,{TEA},true,false\nH,B,v,,{TEA},true,false\nI,C,u,,"{BUN}",false,true\n'
    },
    "packed answers": {
        "r.csv": f"{HEAD}Input.text,Answer.taskAnswers\n"
        + "".join(
            f'H,{name},{worker},,"{text}",{quoted([{"mood": {"label": mood}}])}\n'
            for name, worker, text, mood in [("A", "u", TEA, "glad"), ("B", "v", TEA, "glad"), ("C", "u", BUN, "sad")]
        )
    },
    "Label Studio": {"r.json": json.dumps(STUDIO)},
    "Label Studio, flat": {"r.json": json.dumps(FLAT)},
    "doccano": {
        "u.jsonl": lines(
            *({"id": n, "text": t, "label": [m], "Comments": []} for n, t, m in [(1, TEA, "glad"), (2, BUN, "sad")])
        ),
        "v.jsonl": lines(
            *({"id": n, "text": t, "label": m, "Comments": []} for n, t, m in [(1, TEA, ["glad"]), (2, BUN, [])])
        ),
    },
    "doccano, older": {
        "r.jsonl": lines(
            {"id": 1, "text": TEA, "annotations": [{"label": "glad", "user": 1}, {"label": "glad", "user": 2}]},
            {"id": 2, "text": BUN, "annotations": [{"label": "sad", "user": 1}]},
        )
    },
}


def build(folder, files, **options):
    for name, content in files.items():
        (folder / name).write_text(content)
    paths = [folder / name for name in files]
    return build_treebank(paths, folder / "bank", parser=right_branching, **options), paths


def counts(bank):
    return {row["text"]: row["counts"] for row in stored(bank, "documents")}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_build_and_an_import_read_the_same_votes(tmp_path, layout):
    bank, paths = build(tmp_path, LAYOUTS[layout])
    assert bank.scheme.classes == ("glad", "sad") and counts(bank) == {TEA: [2, 0], BUN: [0, 1]}
    assert len({vote["worker"] for vote in stored(bank)}) == 2
    assert import_votes(bank, paths)["added"] == 0

    (tmp_path / "texts.txt").write_text(f"{TEA}\n{BUN}\n")
    options = {"scheme": "glad,sad", "parser": right_branching, "votes": paths}
    assert counts(build_treebank(tmp_path / "texts.txt", tmp_path / "other", **options)) == counts(bank)


def test_rejected_work_labels_nothing_whenever_it_is_rejected(tmp_path):
    rows = [
        {"AssignmentId": name, "WorkerId": name, "AssignmentStatus": status, "Input.text": TEA, "Answer.mood": mood}
        for name, status, mood in [
            ("A", "Approved", "glad"),
            ("B", "Rejected", "sad"),
            ("C", "Rejected", "sad"),
            ("D", "", "sad"),
        ]
    ]
    path = write_csv(tmp_path / "batch.csv", rows)
    options = {"text_column": "Input.text", "vote_columns": ["Answer.mood"], "min_votes": 1, "parser": right_branching}
    bank = build_treebank(path, tmp_path / "bank", **options)
    assert counts(bank) == {TEA: [1, 1]} and bank.notes.counts["rejected answers left out"] == 2
    rows[3]["AssignmentStatus"] = "Rejected"
    assert import_votes(bank, write_csv(path, rows))["withdrawn"] == 1
    assert counts(bank) == {TEA: [1, 0]}


def test_rejected_nonsense_is_no_class_and_no_error(tmp_path):
    content = f"{HEAD}Input.text,Answer.mood\nH,A,u,,{TEA},glad\nH,B,v,,{TEA},sad\nH,C,w,Rejected,{TEA},asdf\n"
    for scheme in (None, "glad,sad"):
        bank, _ = build(tmp_path, {"r.csv": content}, scheme=scheme)
        assert bank.scheme.classes == ("glad", "sad") and bank.notes.counts["rejected answers left out"] == 1


TWO_QUESTIONS = (
    f"{HEAD}Input.title,Input.story,Answer.mood,Answer.topic\nH,A,u,,Tea,{TEA},glad,drink\nI,B,u,,Bun,Dry.,sad,food\n"
)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "--text-column"), ({"text_column": "story"}, "--vote-columns"), ({"text_column": "body"}, "no field 'body'")],
)
def test_several_fields_are_never_chosen_among_in_silence(tmp_path, options, message):
    with pytest.raises(SstError, match=message):
        read_files(tmp_path, {"r.csv": TWO_QUESTIONS}, **options)


def test_named_fields_and_ids(tmp_path):
    read = read_files(
        tmp_path, {"r.csv": TWO_QUESTIONS}, text_column="Input.story", label_column="Answer.mood", id_column="HITId"
    )
    assert read.labelled == [(TEA, "glad"), ("Dry.", "sad")]
    assert [item.document.id for item in read.reading.documents] == ["H", "I"]


def test_a_label_studio_project_with_two_controls(tmp_path):
    both = annotation(1, 1, choices=["glad"])
    both["result"] += annotation(1, 1, "stars", rating=4)["result"]
    tasks = [{"data": {"text": TEA}, "annotations": [both, annotation(2, 2, "stars", rating=5)]}]
    with pytest.raises(SstError, match="'mood', 'stars'"):
        read_files(tmp_path, {"r.json": json.dumps(tasks)})
    with pytest.raises(SstError, match="no field 'start'"):
        read_files(tmp_path, {"r.json": json.dumps(tasks)}, vote_columns="start")
    read = read_files(tmp_path, {"r.json": json.dumps(tasks)}, vote_columns="stars", text_column="data.text")
    assert read.votes == [[("4", "Label Studio user 1"), ("5", "Label Studio user 2")]]


def test_a_task_that_nobody_has_answered_stays_unlabelled(tmp_path):
    tasks = [*STUDIO, {"data": {"review": "Not yet.", "shop": "east"}, "annotations": []}]
    bank, _ = build(tmp_path, {"r.json": json.dumps(tasks)})
    assert counts(bank)["Not yet."] == [0, 0]


def test_labels_on_stretches_of_text_are_no_votes(tmp_path):
    read = read_files(tmp_path, {"u.jsonl": lines({"id": 1, "text": TEA, "label": [[4, 7, "drink"]], "Comments": []})})
    assert (read.texts, read.votes) == ([TEA], [[]])


def test_several_choices_are_no_vote(tmp_path):
    tasks = [{"data": {"text": TEA}, "annotations": [annotation(1, 1, choices=["glad", "sad"])]}]
    with pytest.raises(SstError, match="line 1: this answer has several values"):
        read_files(tmp_path, {"r.json": json.dumps(tasks)})
