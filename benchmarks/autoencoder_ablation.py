"""What the autoencoder's `paper` preset owes to each of its parts, and what it lacks beside our defaults.

    python benchmarks/autoencoder_ablation.py CORPORA mr [--folds 3] [--by-line] [--only preset,text] [--processes 2]

Five variants each take back one way in which the authors' code differs from their text, and `text` takes back all.
Four more lead to our defaults, each adding a part to the one before. A fold is scored by a model that was trained on
the other nine tenths. With L-BFGS, one of MR takes about 80 CPU seconds, and one of MPQA about 12.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from multiprocessing import get_context
from operator import or_
from pathlib import Path

import numpy as np

from sst_models.data.examples import TrainingData
from sst_models.data.training_data import read_training_data
from sst_models.reproduction.plan import SOURCES
from sst_models.scoring.evaluation import score_model
from sst_toolkit import build_treebank
from sst_toolkit.trees.chains import right_branching

DIFFERENCES = {
    "no-labels-on-words": {"word_weight": 0.0},
    "root-alone": {"node_mean": False},
    "one-penalty": {"l2": 1e-4, "word_l2": None, "label_l2": None},
    "summed-reconstruction": {"reconstruction": "sum"},
    "100-units": {"dim": 100},
}
ADDITIONS = {
    "minibatches": {"optimizer": "adam", "dropout": 0.0, "word_dropout": 0.0},
    "dropout": {"dropout": 0.7, "word_dropout": 0.1},
    "sentence-softmax": {"sentence_weight": 10.0, "node_mean": False, "phrase_scale": 0.3, "penalty": 30.0},
    "prefixes": {"prefixes": True},
}
VARIANTS = {
    "preset": {},
    "text": reduce(or_, DIFFERENCES.values()),
    **DIFFERENCES,
    **dict(zip(ADDITIONS, accumulate(ADDITIONS.values(), or_), strict=True)),
}
# As in `sst reproduce`.
MINIBATCH_EPOCHS = {"mr": 2, "mpqa": 4}


def accuracy(data: TrainingData, held_out: np.ndarray, changes: dict) -> float:
    from sst_models import autoencoder

    with tempfile.TemporaryDirectory() as folder:
        others = replace(data, train=data.train.select_texts(~held_out))
        autoencoder.train(others, Path(folder), replace(autoencoder.PRESETS["paper"], **changes))
        return score_model(autoencoder.load(Path(folder)), data.train.select_texts(held_out), data.scheme)["accuracy"]


def read_corpus(corpora: Path, name: str) -> TrainingData:
    with tempfile.TemporaryDirectory() as folder:
        files = [corpora / file for file in SOURCES[name].files]
        bank = build_treebank(files, Path(folder, "bank"), parser=right_branching, **SOURCES[name].options)
        return read_training_data(bank)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("corpora", type=Path)
    options.add_argument("corpus", choices=["mr", "mpqa"])
    options.add_argument("--folds", type=int, default=10, help="score only the first so many of the ten")
    options.add_argument("--by-line", action="store_true", help="let identical texts fall in different folds")
    options.add_argument("--only", default=",".join(VARIANTS), help="variants, from: %(default)s")
    options.add_argument("--processes", type=int, default=1)
    arguments = options.parse_args()
    data = read_corpus(arguments.corpora, arguments.corpus)
    fold_of = np.random.default_rng(0).permutation(data.train.text_fold) if arguments.by_line else data.train.text_fold
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        runs = {}
        for name in arguments.only.split(","):
            changes = VARIANTS[name] | ({"epochs": MINIBATCH_EPOCHS[arguments.corpus]} if name in ADDITIONS else {})
            runs[name] = [pool.submit(accuracy, data, fold_of == fold, changes) for fold in range(arguments.folds)]
        for name, folds in runs.items():
            found = 100 * np.array([fold.result() for fold in folds])
            print(f"{name:24}{found.mean():.1f} ± {found.std(ddof=len(found) > 1):.1f}  {found.round(1)}", flush=True)


if __name__ == "__main__":
    main()
