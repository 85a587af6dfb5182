"""The time of a further guided round, as whole commands, once the features are cached. The votes are simulated.

    python benchmarks/guided_round.py CORPORA [--base sst-encoder] [--reviews 3150] [--budget 5000]

CORPORA holds reviews/amazon_alexa.tsv. The first round, which reads the text, is timed too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from short_texts import SST

from sst_toolkit import Treebank
from sst_toolkit.io.tables import read_table
from sst_toolkit.sample import fill_sheet


def timed(folder: Path, *arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([*SST, *map(str, arguments)], cwd=folder, check=True, stdout=sys.stderr)
    return round(time.perf_counter() - start, 1)


def one_round(folder: Path, number: int, order: str, base: str, budget: int) -> dict[str, float]:
    options = ["--order", order, "--budget", budget, *(["--base", base] if order == "guided" else [])]
    seconds = {"export": timed(folder, "job", "export", "bank", "-o", f"job-{number}", *options)}
    fill_sheet(folder / f"job-{number}/tasks.csv", folder / f"simulated-{number}.csv", first_judge=3 * number)
    seconds["import"] = timed(folder, "job", "import", "bank", f"simulated-{number}.csv")
    seconds["fill"] = timed(folder, "fill", "bank", "--base", base)
    return seconds | {"total": round(sum(seconds.values()), 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--base", default="sst-encoder")
    parser.add_argument("--reviews", type=int)
    parser.add_argument("--budget", type=int, default=5_000)
    arguments = parser.parse_args()
    reviews = read_table(arguments.corpora / "reviews/amazon_alexa.tsv").column("verified_reviews")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "reviews.txt").write_text("\n".join(reviews[: arguments.reviews]), "utf-8")
        timed(folder, "build-treebank", "reviews.txt", "-o", "bank")
        # A bare base has no answer of its own to guide the first job.
        first = one_round(folder, 1, "random", arguments.base, arguments.budget)
        timed(folder, "aggregate", "bank", "--method", "informed", "--base", arguments.base)
        further = one_round(folder, 2, "guided", arguments.base, arguments.budget)
        phrases = Treebank.open(folder / "bank").card.rows["phrases"]["train"]
    print(json.dumps({"phrases": phrases, "first round": first, "further round": further}, indent=2))
