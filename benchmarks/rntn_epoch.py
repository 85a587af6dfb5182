"""Time an RNTN training epoch against a PyTorch yardstick, within one run.

    python benchmarks/rntn_epoch.py train.txt --yardstick torch_rntn.py --python /path/to/python-with-torch

The yardstick is any script that takes the trees' file and prints JSON with seconds per epoch under `by_level` and
`per_tree`, for d = 25 and 27 trees a batch. Our epoch includes shuffling and scheduling, but not compilation.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from engine_timing import Bench, best_seconds

from sst_toolkit.trees.ptb import read_trees

TARGETS = {"by_level": 2, "per_tree": 25}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trees", type=Path, help="SST's train.txt")
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has torch")
    arguments = parser.parse_args()

    command = [arguments.python, arguments.yardstick, arguments.trees]
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    trees = read_trees(arguments.trees)
    bench = Bench("rntn", trees, dim=25, batch_tokens=528)
    ours = best_seconds(bench.epoch_over(trees), repeats=3)

    print(f"{'sst-toolkit':12}{ours:7.2f} s")
    for name, target in TARGETS.items():
        print(f"{name:12}{theirs[name]:7.2f} s  {theirs[name] / ours:5.1f} times ours (target: {target})")
    sys.exit(any(theirs[name] < target * ours for name, target in TARGETS.items()))


if __name__ == "__main__":
    main()
