"""A tiny treebank and sheets for it, for the tests of a vote's identity. Every vote here is simulated."""

from collections import Counter

from labelling import read_csv, stored, write_csv
from sst_annotate import Selection, export_job
from sst_toolkit import build_treebank, phrase_id
from sst_toolkit.votes.pseudonyms import Workers


def tree(number):
    return f"(-1 (-1 a{number}) (-1 b{number}))\n"


def phrases_of(*numbers):
    return [text for number in numbers for text in (f"a{number}", f"b{number}", f"a{number} b{number}")]


TWELVE = phrases_of(1, 2, 3, 4)


def build(folder, name="bank", numbers=(1, 2, 3, 4), **options):
    (folder / "trees.txt").write_text("".join(map(tree, numbers)))
    return build_treebank(folder / "trees.txt", folder / name, **options).path


def blocks(bank, folder, judges=3, **selection):
    """Export a job, and return each judge's rows. The judges agree on all but one phrase each."""
    export_job(bank, folder, selection=Selection(judges=judges, **selection))
    rows, seen = read_csv(folder / "tasks.csv"), Counter()
    parts = [[] for _ in range(judges)]
    for row in rows:
        judge = seen[row["phrase"]]
        seen[row["phrase"]] += 1
        parts[judge].append(row | {"value": 20 + judge if len(parts[judge]) == judge else 13})
    return [part for part in parts if part]


def table(path, values, worker=None, phrases=TWELVE):
    """A table without tickets."""
    name = {} if worker is None else {"worker": worker}
    return write_csv(
        path, [{"phrase": text, **name, "value": value} for text, value in zip(phrases, values, strict=False)]
    )


def having(rows, **cells):
    return [row | cells for row in rows]


def by_name(bank, config="votes"):
    """How often each phrase got each value from each real id."""
    names = Workers(bank).names
    return Counter((vote["phrase_id"], names.get(vote["worker"]), vote["value"]) for vote in stored(bank, config))


def expected(rows):
    return Counter((phrase_id(row["phrase"]), row.get("worker") or None, int(row["value"])) for row in rows)


def rename(bank, name, *, with_private=True):
    if with_private and (private := bank.with_name(f"{bank.name}.private")).exists():
        private.rename(bank.with_name(f"{name}.private"))
    return bank.rename(bank.with_name(name))
