"""Real short texts from the public corpora, and a way to time whole commands on them."""

import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

SST = [sys.executable, "-m", "sst_cli"]


def short_texts(corpora: Path, count: int) -> list[str]:
    """Film and product reviews, restaurant sentences and news posts. Past about 22,000 they repeat, in a new order."""
    texts = [line for side in ("neg", "pos") for line in _lines(corpora / f"mr/rt-polarity.{side}", "cp1252")]
    texts += [json.loads(line)["sentence"] for line in _lines(corpora / "dynasent/round01-yelp-dev.jsonl")]
    texts += [line.rpartition("\t")[0] for line in _lines(corpora / "reviews/amazon_cells_labelled.txt")]
    texts += _column(corpora / "reviews/amazon_alexa.tsv", "verified_reviews", "\t")
    texts += _column(corpora / "reactions/cnn_facebook_statuses.csv", "status_message", ",")
    distinct = list(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip()))
    return list(islice(_shuffled_forever(distinct), count))


def timed(command: Sequence[object], **options: object) -> dict[str, float]:
    """The seconds that a command takes, by the clock and on all cores together."""
    before, start = os.times(), time.perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)  # type: ignore[call-overload]
    seconds, after = time.perf_counter() - start, os.times()
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return {"seconds": round(seconds, 2), "cpu_seconds": round(cpu_seconds, 2)}


def _lines(path: Path, encoding: str = "utf-8") -> list[str]:
    return path.read_text(encoding, "replace").removesuffix("\n").split("\n")


def _column(path: Path, name: str, separator: str) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file, delimiter=separator)]


def _shuffled_forever(texts: list[str]) -> Iterator[str]:
    rng = random.Random(0)
    while True:
        yield from rng.sample(texts, len(texts))
