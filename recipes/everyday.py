"""What the shipped sentiment models learn from: SST, ratings and votes on everyday phrases, and plain text."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import norm

from common import Tokens, everyday_sentences, everyday_texts, sentences
from sst_models import load_parser
from sst_models.data.examples import Examples
from sst_models.data.targets import task_targets
from sst_toolkit import SST, Corpus, phrase_id, read_trees
from sst_toolkit.trees.phrases import format_ids, node_keys
from sst_toolkit.trees.tokenization import tokenize

MODEL_LABELLED = Path(__file__).with_name("model-labelled")
# A line of our own is a slider value and a text. A phrase in it may have a value too: `20 It {just works|21}.`
_RATED_PHRASE = re.compile(r"\{([^{}|]+)\|(\d+)\}")
# How far the mean of a few people's votes lies from a rating, in slider positions.
_SPREAD = 1.8
# Moves mild ratings towards a side, as the neutral class is wide.
_STRETCH = 1.1
_SMOOTHING = 0.05
_SIDES = ("negative", "neutral", "positive")
# A side that the rating did not see is taken to be mild.
_MILD = np.array([0.002, 0.02, 0.02, 0.02, 0.002])


class Everyday:
    """The corpora as sentences and ratings. The default parser brackets every text that has no tree."""

    def __init__(self, corpora: Path) -> None:
        self._corpora, self._parse = corpora, load_parser()
        self.sst, self.validation = (_sst_split(corpora, name) for name in ("train", "dev"))
        self.public = everyday_sentences(corpora)
        self.ratings = _public_ratings(self.public)
        self.own, self.implied = self._read_own(MODEL_LABELLED), self._read_own(MODEL_LABELLED / "implied")
        self.votes = _yelp_votes(corpora)

    def rated(self) -> list[Tokens]:
        """Each rated phrase, and our own sentences once more, apart from those of implied sentiment."""
        implied = set(self.implied)
        return [*(phrase for phrase in self.ratings if phrase not in implied), *self.own]

    def labelled(self, texts: Sequence[Tokens], *, votes: bool = True) -> Examples:
        """Each as a text of its own. Within a text, SST's labels outrank ratings."""
        trees, nothing = self.parse(texts), np.zeros(len(SST.classes))
        of_texts = dict(zip(self.ratings, _rating_distributions(np.array(list(self.ratings.values()))), strict=True))
        if votes:
            of_texts |= {text: _with_votes(of_texts.get(text, nothing), sides) for text, sides in self.votes.items()}
        known = {phrase_id(text): target for text, target in of_texts.items()}
        known |= dict(zip(_node_ids(self.sst.trees), self.sst.node_distribution, strict=True))
        distribution = np.array([known.get(each, nothing) for each in _node_ids(trees)])
        distribution[trees.roots] = [of_texts[text] for text in texts]
        return with_targets(trees, distribution)

    def restaurant_reviews(self) -> list[Tokens]:
        """CEBaB's train texts, without their votes, and without any sentence that its dev split has too."""
        paths = (self._corpora / f"cebab/{split}.jsonl" for split in ("train", "dev"))
        train, dev = (sentences(json.loads(line)["text"] for line in path.read_bytes().splitlines()) for path in paths)
        return sorted(set(train) - set(dev))

    def parse(self, texts: Sequence[Tokens]) -> Corpus:
        return self._parse([list(tokens) for tokens in texts])

    def _read_own(self, folder: Path) -> list[Tokens]:
        """The sentences that a language model wrote. Their values join `ratings`."""
        texts = []
        for path in sorted(folder.glob("*.txt")):
            for line in path.read_text("utf-8").splitlines():
                value, text = line.split(" ", 1)
                texts.append(tuple(tokenize(_RATED_PHRASE.sub(r"\1", text))))
                self.ratings |= {tuple(tokenize(phrase)): int(rating) for phrase, rating in _RATED_PHRASE.findall(text)}
                self.ratings[texts[-1]] = int(value)
        return texts


def with_targets(trees: Corpus, distribution: np.ndarray) -> Examples:
    """The trees with a distribution for each node. A node whose distribution is zero teaches nothing."""
    label = np.where(distribution.any(axis=1), distribution.argmax(axis=1), -1)
    examples = Examples.from_trees(trees.with_labels(label), len(SST.classes))
    distribution = distribution.astype(np.float32)
    return replace(examples, node_distribution=distribution, text_distribution=distribution[trees.roots])


def roots_alone(examples: Examples) -> Examples:
    distribution, roots = np.zeros_like(examples.node_distribution), examples.trees.roots
    distribution[roots] = examples.node_distribution[roots]
    return with_targets(examples.trees, distribution)


def with_other_case(examples: Examples, rng: np.random.Generator) -> Examples:
    """The same trees and targets, with a few texts all in small letters, and fewer all in capitals."""
    trees = examples.trees
    cases = rng.choice(np.array([str, str.lower, str.upper]), len(trees), p=[0.89, 0.08, 0.03])
    texts = [list(map(case, tokens)) for case, tokens in zip(cases, trees.token_lists(), strict=True)]
    return with_targets(Corpus.from_spans(texts, trees.node_start, trees.node_end), examples.node_distribution)


def with_swapped_words(trees: Corpus, among: Corpus, rng: np.random.Generator, share: float = 0.25) -> Corpus:
    """The same brackets, with some words swapped for others that follow the same word: `very good`, `very slow`."""
    followers: dict[str, list[str]] = {}
    for tokens in among.token_lists():
        for before, word in zip(["", *tokens], tokens, strict=False):
            if word.isalpha():
                followers.setdefault(before.lower(), []).append(word)
    texts = trees.token_lists()
    for tokens in texts:
        for index in np.flatnonzero(rng.random(len(tokens)) < share).tolist():
            others = followers.get(tokens[index - 1].lower() if index else "")
            if others and tokens[index].isalpha():
                tokens[index] = others[rng.integers(len(others))]
    return Corpus.from_spans(texts, trees.node_start, trees.node_end)


def _sst_split(corpora: Path, name: str) -> Examples:
    trees = read_trees(corpora / f"sst/trees/{name}.txt")
    return with_targets(trees, task_targets(trees.node_label, np.empty(0), SST, task="fine", smoothing=_SMOOTHING))


def _public_ratings(texts: Sequence[Tokens]) -> dict[Tokens, int]:
    """The ratings are kept under phrase ids, so their words are found by trying every stretch of the sentences."""
    with (MODEL_LABELLED / "ratings.csv").open(encoding="utf-8", newline="") as table:
        values = {row["phrase_id"]: int(row["value"]) for row in csv.DictReader(table)}
    return {phrase: value for phrase in _stretches(texts) if (value := values.get(phrase_id(phrase)))}


def _yelp_votes(corpora: Path) -> dict[Tokens, np.ndarray]:
    """DynaSent's negative, neutral and positive votes, on the everyday texts alone. The others are for validation."""
    allowed = {tuple(text.split()) for text in everyday_texts(corpora)}
    items = map(json.loads, (corpora / "dynasent/round01-yelp-dev.jsonl").read_bytes().splitlines())
    return {
        tuple(tokenize(item["sentence"])): np.array([len(item["label_distribution"][side]) for side in _SIDES])
        for item in items
        if tuple(item["sentence"].split()) in allowed
    }


def _with_votes(rated: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """People's votes give the side, and the rating counts as one more. It alone says how strong a side is."""
    side = np.array(SST.polarity) + 1
    strength = rated + _MILD
    counts = rated + votes[side] * strength / np.bincount(side, strength)[side]
    return counts / counts.sum()


def _stretches(texts: Sequence[Tokens]) -> Iterator[Tokens]:
    for tokens in texts:
        yield from (tokens[start:end] for end in range(1, len(tokens) + 1) for start in range(end))


def _rating_distributions(values: np.ndarray) -> np.ndarray:
    """[ratings, classes]: where people's mean vote would fall."""
    cuts = 1 + (SST.ticks - 1) * np.array(SST.cuts, float)
    middle = (1 + SST.ticks) / 2
    return np.diff(norm.cdf(cuts, middle + _STRETCH * (values[:, None] - middle), _SPREAD), prepend=0, append=1)


def _node_ids(trees: Corpus) -> list[str]:
    return format_ids(node_keys(trees)).to_pylist()
