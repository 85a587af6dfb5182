"""What Arrow's own conversions cost a command, against those of `sst_toolkit.arrays`: CPU time in a new process.

Usage: python benchmarks/arrow_conversions.py
"""

import json
import subprocess
import sys

ROUNDS = 3
CONVERSIONS = {"arrow": "pa.array(values).to_numpy()", "ours": "arrays.to_numpy(arrays.to_arrow(values))"}
PROGRAM = """
import time
import numpy as np, pyarrow as pa
from sst_toolkit import arrays
values, start = np.arange(400_000), time.process_time()
{conversion}
print(time.process_time() - start)
"""


def seconds(conversion: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", PROGRAM.format(conversion=conversion)]))


if __name__ == "__main__":
    print(json.dumps({name: round(min(seconds(code) for _ in range(ROUNDS)), 4) for name, code in CONVERSIONS.items()}))
