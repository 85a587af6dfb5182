"""An RNTN on 500 sentences of another domain: from nothing, from the shipped one, and the shipped one as it is.

python benchmarks/fine_tuning.py amazon_cells_labelled.txt
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import sst_models
from sst_toolkit import build_treebank


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("sentences", type=Path, help="1,000 lines of text, a tab, and 0 or 1")
    options.add_argument("--split", default="test")
    options.add_argument("--seeds", type=int, default=3)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table, model = Path(scratch, "sentences.tsv"), Path(scratch, "model")
        table.write_bytes(b"text\tlabel\n" + arguments.sentences.read_bytes())
        bank = build_treebank(
            table,
            Path(scratch, "bank"),
            label_column="label",
            scheme="negative,positive",
            split="50/15/35",
            parser=sst_models.load_parser(),
        )

        def accuracy(folder: Path | str) -> float:
            return 100 * sst_models.evaluate(folder, bank, split=arguments.split)["binary_texts"]

        print(f"sst-rntn as it is: {accuracy('sst-rntn'):.1f}")
        for name, init in [("from nothing", None), ("--init sst-rntn", "sst-rntn")]:
            scores = []
            for seed in range(1, arguments.seeds + 1):
                sst_models.train("rntn", bank, model, init=init, seed=seed)
                scores.append(accuracy(model))
            print(f"{name}: {statistics.fmean(scores):.1f}", [round(score, 1) for score in scores])


if __name__ == "__main__":
    main()
