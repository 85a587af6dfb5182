"""Seconds to import and aggregate as many votes as SST has, as whole processes.

    python benchmarks/import_votes.py TREES

TREES is the folder of SST's trees. The votes are simulated. The yardstick is a script that only reads the same sheet
with the csv module and averages each phrase's votes.
"""

import argparse
import csv
import random
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from short_texts import SST

from sst_annotate import Selection, export_job
from sst_toolkit import build_treebank

VOTES = 718_400
WORKERS_PER_ROUND = 250
YARDSTICK = """
import collections, csv, sys
votes = collections.defaultdict(list)
for row in csv.DictReader(open(sys.argv[1], encoding="utf-8", newline="")):
    votes[row["phrase_id"]].append(int(row["value"]))
means = {phrase: sum(values) / len(values) for phrase, values in votes.items()}
"""


def fill(tasks: Path, results: Path, phrases: int, *, named: bool) -> None:
    rng = random.Random(0)
    with (
        tasks.open(encoding="utf-8-sig", newline="") as source,
        results.open("w", encoding="utf-8", newline="") as target,
    ):
        rows, writer = csv.reader(source), csv.writer(target)
        writer.writerow(next(rows))
        for number, (phrase, text, _, _, ticket) in enumerate(islice(rows, VOTES)):
            worker = f"simulated-{number // phrases}-{rng.randrange(WORKERS_PER_ROUND)}" if named else ""
            writer.writerow([phrase, text, worker, 4 + int(phrase[1:], 16) % 19 + rng.randint(-3, 3), ticket])


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def main(trees: Path, folder: Path) -> None:
    named, unnamed = folder / "named", folder / "unnamed"
    shutil.copytree(build_treebank(trees, unnamed).path, named)
    phrases = export_job(unnamed, folder / "job", selection=Selection(judges=4))["items"]
    for bank in (named, unnamed):
        fill(folder / "job/tasks.csv", bank.with_suffix(".csv"), phrases, named=bank is named)
    yardstick = seconds(sys.executable, "-c", YARDSTICK, named.with_suffix(".csv"))
    print(f"{VOTES:,} votes on {phrases:,} phrases\n{'yardstick':44}{yardstick:6.1f} s")
    steps = {
        "import and relabel": ["job", "import", named, named.with_suffix(".csv")],
        "the same file again": ["job", "import", named, named.with_suffix(".csv")],
        "import and relabel, with no workers named": ["job", "import", unnamed, unnamed.with_suffix(".csv")],
        **{
            f"aggregate: {name}": ["aggregate", named, "--method", name]
            for name in ("mean", "worker-model", "dawid-skene")
        },
        "quality report": ["quality", named],
    }
    for name, arguments in steps.items():
        taken = seconds(*SST, *arguments)
        print(f"{name:44}{taken:6.1f} s {taken / yardstick:5.1f} × the yardstick")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trees", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().trees, Path(scratch))
