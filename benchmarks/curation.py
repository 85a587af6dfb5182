"""Changing a multiple of SST in place, against building it again. Each figure is a whole command on a fresh copy.

The 100 texts are SST's sentences with their words dealt out anew, and go through the parser, as they do in the rebuild.

Usage: python benchmarks/curation.py TREES_FOLDER [MULTIPLE]      (10 by default)
"""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scale import measure, write_source

from sst_toolkit import Corpus, Treebank, read_trees, write_trees
from sst_toolkit.io.delimited import csv_bytes

TEXTS = 100


def write_changes(sst: Corpus, bank: Path, folder: Path) -> None:
    shuffled = replace(sst, tokens=sst.tokens.take(np.random.default_rng(1).permutation(len(sst.tokens))))
    (folder / "new.txt").write_text("".join(" ".join(tokens) + "\n" for tokens in shuffled[:TEXTS].token_lists()))
    trees = Treebank.open(bank).corpus()
    (tokens,) = trees[len(trees) // 2].token_lists()
    for name, phrase in (("sentence", " ".join(tokens)), ("word", "good")):
        (folder / f"{name}.csv").write_bytes(csv_bytes([[phrase, "very negative"]], ["phrase", "label"]))
    chain = [(0, 1), *(span for end in range(2, len(tokens) + 1) for span in ((end - 1, end), (0, end)))]
    write_trees(Corpus.from_spans([tokens], *zip(*chain, strict=True)), folder / "tree.txt")


def main() -> None:
    sst = Corpus.concat([read_trees(path) for path in sorted(Path(sys.argv[1]).glob("*.txt"))])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, first, bank = folder / "trees.txt", folder / "first", folder / "bank"
        write_source(sst, int(sys.argv[2]) if sys.argv[2:] else 10, source)
        measure("build-treebank", source, "-o", first, "--split", "80/10/10")
        write_changes(sst, first, folder)
        commands = {
            "rebuild": ["build-treebank", source, folder / "new.txt", "-o", bank],
            "add": ["add", bank, folder / "new.txt"],
            "correct_sentence": ["correct", bank, folder / "sentence.csv"],
            "correct_word": ["correct", bank, folder / "word.csv"],
            "correct_tree": ["correct", bank, "--trees", folder / "tree.txt"],
        }
        results = {}
        for name, command in commands.items():
            shutil.rmtree(bank, ignore_errors=True)
            shutil.copytree(first, bank)
            results[name] = measure(*command)
            results[name]["of_a_rebuild"] = round(results[name]["seconds"] / results["rebuild"]["seconds"], 2)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
