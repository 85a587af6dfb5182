"""Whether the time of an import grows in step with the number of files.

    python benchmarks/import_files.py

Each file has 30 simulated votes on a treebank of 6,000 phrases. The figures are CPU seconds within one process.
"""

import argparse
import csv
import random
import shutil
import tempfile
import time
from pathlib import Path

from sst_annotate import Selection, export_job, import_votes
from sst_toolkit import build_treebank

ROWS = 30
TREES = 2_000
COLUMNS = {
    "no names, no tickets": ["phrase_id", "value"],
    "names": ["phrase_id", "worker", "value"],
    "tickets": ["phrase_id", "value", "ticket"],
}


def write_sheets(rows: list[dict[str, str]], columns: list[str], count: int, folder: Path) -> list[Path]:
    rng, paths = random.Random(0), [folder / f"{number}.csv" for number in range(count)]
    for number, path in enumerate(paths):
        with path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, columns, extrasaction="ignore")
            writer.writeheader()
            for row in rows[number * ROWS : (number + 1) * ROWS]:
                writer.writerow(row | {"worker": f"simulated-{number}", "value": rng.randint(1, 25)})
    return paths


def seconds(bank: Path, paths: list[Path], expected: int) -> float:
    start = time.process_time()
    if (added := import_votes(bank, paths)["added"]) != expected:
        raise SystemExit(f"{added:,} votes were added, not {expected:,}")
    return time.process_time() - start


def main(counts: list[int], folder: Path) -> None:
    (folder / "trees.txt").write_text("".join(f"(-1 (-1 a{number}) (-1 b{number}))\n" for number in range(TREES)))
    start = build_treebank(folder / "trees.txt", folder / "start/bank").path
    export_job(start, folder / "job", selection=Selection(judges=1 + max(counts) * ROWS // (3 * TREES)))
    with (folder / "job/tasks.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    import_votes(start, folder / "job")
    print(f"{'files with':22}{'files':>7}{'first':>9}{'again':>9}{'ms a file':>11}")
    for kind, columns in COLUMNS.items():
        for count in counts:
            work = shutil.copytree(start.parent, folder / "work")
            paths = write_sheets(rows, columns, count, work)
            first, again = (seconds(work / "bank", paths, added) for added in (count * ROWS, 0))
            print(f"{kind:22}{count:7,}{first:7.2f} s{again:7.2f} s{1000 * first / count:11.2f}", flush=True)
            shutil.rmtree(work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, nargs="+", default=[20, 200, 2_000])
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().files, Path(scratch))
