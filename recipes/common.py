"""What the recipes share."""

import csv
import runpy
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sst_toolkit.trees.tokenization import Tokenizer

Tokens = tuple[str, ...]

TEXT_SOURCES = """\
| syntax/ewt-reviews.conllu | texts | English Web Treebank, Silveira et al. 2014 | CC BY-SA 4.0 |
| everyday/texts.csv | texts | DynaSent, Potts et al. 2021; CEBaB, Abraham et al. 2022; GoEmotions | CC BY 4.0, Apache |
"""
COMMENT_SOURCES = "| everyday/reddit.txt | texts | GoEmotions, Demszky et al. 2020 | Apache 2.0 |\n"


def sentences(texts: Iterable[str]) -> list[Tokens]:
    """The distinct sentences of some texts."""
    tokenizer = Tokenizer()
    return list(dict.fromkeys(tuple(sentence.tokens) for text in texts for sentence in tokenizer.split(text)))


def everyday_texts(corpora: Path) -> list[str]:
    with (corpora / "everyday/texts.csv").open(encoding="utf-8", newline="") as table:
        return [row["text"] for row in csv.DictReader(table)]


def everyday_sentences(corpora: Path) -> list[Tokens]:
    """Those that the model-labelled ratings are of."""
    lines = (corpora / "syntax/ewt-reviews.conllu").read_text("utf-8").splitlines()
    reviews = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    return sentences(everyday_texts(corpora) + reviews)


def comments(corpora: Path) -> list[Tokens]:
    return sentences((corpora / "everyday/reddit.txt").read_text("utf-8").splitlines())


def benchmark(name: str) -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).parents[1] / f"benchmarks/{name}.py"))


def show(what: str, done: int, total: int | None) -> None:
    if done == total or done % 50 == 1:
        print(f"{time.strftime('%X')} {what}: {done} of {total}", flush=True)


def drop_training_state(folder: Path) -> None:
    for state in folder.glob("resume-*"):
        state.unlink()
