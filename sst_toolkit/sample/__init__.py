"""A small sample: invented café reviews with model-written stars, their trees, and simulated votes.

The simulated judges follow a word list and three rules. They show the machinery, and say nothing about people.
"""

import csv
import random
import re
from collections import Counter
from importlib.resources import files
from pathlib import Path

from sst_toolkit.io.delimited import csv_bytes
from sst_toolkit.io.files import StrPath, write_atomically
from sst_toolkit.io.tables import read_table
from sst_toolkit.scheme import SST
from sst_toolkit.trees.phrases import list_phrases
from sst_toolkit.trees.ptb import read_trees
from sst_toolkit.trees.tokenization import phrase_spellings

_WORDS_BY_STRENGTH = {
    -9: "awful hate terrible",
    -6: "bad bitter bland cold dirty dry noisy overpriced rude slow stale",
    5: "cheap clean cosy fresh friendly good quick",
    9: "delicious excellent great love lovely wonderful",
}
_STRENGTH = {word: strength for strength, words in _WORDS_BY_STRENGTH.items() for word in words.split()}
_MODIFIERS = {"not": -0.7, "n't": -0.7, "very": 1.4, "really": 1.4}
_NOISE = 1.2


def simulated_vote(phrase: str, judge: str) -> int:
    """A position on SST's slider. "Not" flips the next opinion, "very" adds to it, and "but" fades the last."""
    opinion, factor = 0.0, 1.0
    # A sheet shows "wasn't bad." for the tokens "was n't bad ."
    for word in re.findall(r"\w+(?=n't)|n't|\w+", phrase.lower()):
        if word in _STRENGTH:
            opinion, factor = opinion + factor * _STRENGTH[word], 1.0
        factor *= _MODIFIERS.get(word, 1.0)
        opinion *= 0.2 if word == "but" else 1.0
    noise = _NOISE * (2 * random.Random(f"{judge} {phrase}").random() - 1)
    return min(max(round((SST.ticks + 1) / 2 + opinion + noise), 1), SST.ticks)


def write_sample(folder: StrPath) -> None:
    """Write reviews.csv, reviews.txt, trees.txt (unlabelled) and votes.csv (simulated, for all their phrases)."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("reviews.csv", "trees.txt"):
        write_atomically(folder / name, files(__name__).joinpath(name).read_bytes())
    reviews = csv.DictReader((folder / "reviews.csv").read_text("utf-8").splitlines())
    write_atomically(folder / "reviews.txt", "".join(f"{review['text']}\n" for review in reviews).encode())
    phrases = list_phrases(read_trees(folder / "trees.txt"))["text"].to_pylist()
    votes = [(phrase, judge, simulated_vote(phrase, judge)) for phrase in phrases for judge in map(_judge, (1, 2, 3))]
    write_atomically(folder / "votes.csv", csv_bytes(votes, ["phrase", "worker", "value"]))


def fill_sheet(tasks: StrPath, answers: StrPath, *, first_judge: int = 1) -> None:
    """Copy a job's tasks.csv with every row answered by a simulated judge. A later round needs a new `first_judge`."""
    table = read_table(tasks, expect=["phrase_id"])
    asked: Counter[str] = Counter()
    rows = []
    for phrase_id, phrase, ticket in zip(*map(table.column, ("phrase_id", "phrase", "ticket")), strict=True):
        asked[phrase_id] += 1
        judge = _judge(first_judge + asked[phrase_id] - 1)
        rows.append((phrase_id, phrase, judge, simulated_vote(next(phrase_spellings(phrase)), judge), ticket))
    write_atomically(answers, csv_bytes(rows, table.header))


def _judge(number: int) -> str:
    return f"simulated-{number}"
