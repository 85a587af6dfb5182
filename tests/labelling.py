"""What the tests of jobs share. Every vote here is simulated."""

import csv
import html
import random
from collections import Counter

from sst_toolkit import Treebank, build_treebank, phrase_id

AWKWARD = ["<script>", "${x}", "${phrase_1}", "$text", "=1+1", "-LRB-", "NA", "007", "😀", "&amp;", '"a",b;c']
TREES = "(-1 (-1 (-1 The) (-1 coffee)) (-1 (-1 (-1 is) (-1 excellent)) (-1 .)))\n" + "".join(
    f"(-1 {token})\n" for token in AWKWARD
)
PHRASES = [
    *("The", "coffee", "The coffee", "is", "excellent", "is excellent", ".", "is excellent ."),
    "The coffee is excellent .",
    *(token.replace("-LRB-", "(") for token in AWKWARD),
]
# Judges see phrases as people write them.
STORED = {"is excellent.": "is excellent .", "The coffee is excellent.": "The coffee is excellent ."}
SHOWN = [{stored: shown for shown, stored in STORED.items()}.get(text, text) for text in PHRASES]
REACTIONS = ("Sorry, Hugs", "You Rock", "$5 & <b>")


def small_bank(folder, name="bank", **options):
    """One tree of the sample and the awkward phrases, unlabelled."""
    (folder / "trees.txt").write_text(TREES, "utf-8")
    return build_treebank(folder / "trees.txt", folder / name, **options).path


def answer(text, judge, choices=25):
    """A number from 1 that depends on the exact text, so that a vote on the wrong phrase shows."""
    text = STORED.get(text, text)
    return 1 + int(random.Random(f"{judge} {text}").random() * choices)


def stored(bank, config="votes"):
    return Treebank.open(bank).table(config).to_pylist()


def tally(bank):
    """How often each phrase got each value."""
    return Counter((vote["phrase_id"], vote["value"]) for vote in stored(bank))


def expected_tally(judges, phrases=PHRASES):
    return Counter((phrase_id(text), answer(text, judge)) for text in phrases for judge in judges)


def labels(bank):
    return {row["text"]: row["label"] for row in stored(bank, "phrases")}


def expected_labels(judges):
    """Average first, then bin, in whole numbers."""
    steps = {text: sum(answer(text, judge) - 1 for judge in judges) for text in PHRASES}
    return {text: sum(5 * total > 24 * len(judges) * cut for cut in range(1, 5)) for text, total in steps.items()}


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def without_tickets(rows):
    """As in a sheet of format version 1."""
    return [{name: cell for name, cell in row.items() if name != "ticket"} for row in rows]


def filled(job, judges, *, named=True):
    """The rows of a spreadsheet job, with each judge's block answered."""
    rows, seen = read_csv(job / "tasks.csv"), Counter()
    for row in rows:
        judge = judges[seen[row["phrase_id"]]]
        seen[row["phrase_id"]] += 1
        row.update(worker=judge if named else "", value=answer(row["phrase"].removeprefix("'"), judge))
    return rows


def mturk_results(batch, judges):
    """Rows as MTurk gives them, with the answers' columns sorted as text."""
    rows = []
    for number, task in enumerate(read_csv(batch)):
        texts = {name.removeprefix("phrase_"): html.unescape(cell) for name, cell in task.items() if "phrase" in name}
        for judge in judges:
            row = {
                "HITId": f"H{number}",
                "AssignmentId": f"{batch.parent.name}{number}{judge[::-1]}",
                "WorkerId": judge,
            }
            row |= {"AssignmentStatus": "Submitted", "WorkTimeInSeconds": "60"}
            row |= {f"Input.{name}": cell for name, cell in task.items()}
            row |= {f"Answer.vote_{slot}": texts[slot] and answer(texts[slot], judge) for slot in sorted(texts)}
            rows.append(row | {"Approve": "", "Reject": ""})
    return rows
