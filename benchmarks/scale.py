"""Time and peak memory of whole commands on multiples of SST made of distinct, synthetic sentences.

Each copy keeps SST's tree shapes and labels, and deals its words out anew.

Usage: python benchmarks/scale.py TREES_FOLDER [MULTIPLE ...]      (1, 10 and 100 by default)
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from sst_toolkit import Corpus, Treebank, read_trees
from sst_toolkit.trees.ptb import as_lines, format_trees


def write_source(sst: Corpus, multiple: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for _ in range(multiple):
            shuffled = replace(sst, leaves=sst.leaves.take(rng.permutation(len(sst.leaves))))
            file.write(as_lines(format_trees(shuffled)))


def measure(*arguments: object) -> dict[str, float]:
    sst = shutil.which("sst", path=Path(sys.executable).parent) or "sst"
    start = time.perf_counter()
    process = subprocess.Popen([sst, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"sst {arguments[0]} failed")
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }


def main() -> None:
    sst = Corpus.concat([read_trees(path) for path in sorted(Path(sys.argv[1]).glob("*.txt"))])
    first = None
    for multiple in map(int, sys.argv[2:] or (1, 10, 100)):
        with tempfile.TemporaryDirectory() as scratch:
            source, bank, job = (Path(scratch, name) for name in ("trees.txt", "bank", "job"))
            write_source(sst, multiple, source)
            build = measure("build-treebank", source, "-o", bank)
            first = first or build["seconds"]
            rows = {config: sum(sizes.values()) for config, sizes in Treebank.open(bank).card.rows.items()}
            result = {"multiple": multiple, **rows, "build": build, "build_ratio": round(build["seconds"] / first, 1)}
            result["export"] = measure("export", bank, "-o", Path(scratch, "ptb"))
            result["job_export"] = measure("job", "export", bank, "-o", job, "--platform", "csv")
            with (job / "tasks.csv").open(encoding="utf-8-sig") as tasks:
                ids = [line.partition(",")[0] for line, _ in zip(tasks, range(10_001), strict=False)][1:]
            votes = "".join(f"{phrase},simulated-{row},13\n" for row, phrase in enumerate(ids))
            source.write_text(f"phrase_id,worker,value\n{votes}")
            result["import"] = measure("job", "import", bank, source)
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
