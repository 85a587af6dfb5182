"""The time to read many small files that are named one by one, which should grow with their number.

Usage: python benchmarks/many_files.py [FILES]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from sst_toolkit import preview_treebank


def seconds_for(files: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"review-{number}.txt") for number in range(files)]
        for path in paths:
            path.write_text(f"The kettle of {path.stem} boils fast.\n")
        start = time.process_time()
        preview_treebank(paths)
        return time.process_time() - start


if __name__ == "__main__":
    many = int(sys.argv[1]) if sys.argv[1:] else 2500
    seconds_for(10)
    few_seconds, many_seconds = seconds_for(many // 10), seconds_for(many)
    print(json.dumps({many // 10: few_seconds, many: many_seconds, "ratio": many_seconds / few_seconds}))
