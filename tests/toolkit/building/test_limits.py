"""Input past each limit is refused by a process that may use little memory or processor time."""

import json
import subprocess
import sys

import pytest

from sst_toolkit import limits

REFUSE = """
import json, resource, sys
from pathlib import Path
import pyarrow
from sst_toolkit import SstError, build_treebank
pyarrow.set_memory_pool(pyarrow.system_memory_pool())
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
try:
    build_treebank(sys.argv[1], Path(sys.argv[1]).with_name("bank"), parser=print, **json.loads(sys.argv[2]))
except SstError as error:
    print(error)
"""


def chain(tokens, word="a"):
    return f"(2 (2 {word}) " * (tokens - 1) + "(2 a)" + ")" * (tokens - 1)


CASES = {
    "tree tokens": (limits.MAX_TREE_TOKENS, "t.txt", lambda: chain(500_000), {}),
    "brackets": (limits.MAX_TREE_BRACKETS, "t.mrg", lambda: "(S " * 130_000 + "a" + ")" * 130_000, {}),
    "nesting": (limits.MAX_TREE_TOKENS, "t.mrg", lambda: "(" * 40_000_000, {}),
    "phrase text": (limits.MAX_TREE_PHRASE_BYTES, "t.txt", lambda: chain(10_000, "a" * 100), {}),
    "token": (limits.MAX_TOKEN_CHARS, "t.txt", lambda: chain(2, "a" * 1_000_000), {}),
    "sentence": (limits.MAX_TREE_TOKENS, "t.txt", lambda: "a " * 400_000, {"tokenized": True}),
    "document": (limits.MAX_TEXT_CHARS, "t.csv", lambda: "text\n" + "a " * 10_000_000, {}),
    "line": (limits.MAX_LINE_CHARS, "t.txt", lambda: "a" * 60_000_000, {}),
    "columns": (limits.MAX_COLUMNS, "t.csv", lambda: "text" + ",a" * 5_000_000, {}),
    "count": (limits.MAX_COUNT, "t.csv", lambda: f"text,a,b\nx,1,{10**13}", {"vote_columns": ["a", "b"]}),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(case, tmp_path):
    limit, name, content, options = CASES[case]
    (tmp_path / name).write_text(content())
    command = [sys.executable, "-c", REFUSE, tmp_path / name, json.dumps(options)]
    result = subprocess.run(command, capture_output=True, text=True)
    (tmp_path / name).unlink()
    assert result.returncode == 0, result.stderr
    assert name in result.stdout and f"{limit:,}" in result.stdout
    assert not (tmp_path / "bank").exists()
