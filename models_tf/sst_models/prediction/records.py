"""A labelled batch, and the record that describes each of its texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NotRequired, cast

import numpy as np

# Before Python 3.12, pydantic describes only this one for the server.
from typing_extensions import TypedDict

from sst_models.prediction.explanation import Phrase
from sst_toolkit import arrays
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.ptb import format_trees

_DECIMALS = 4
_POLARITIES = ("negative", "neutral", "positive")


class SentencePrediction(TypedDict):
    """The lists of nodes are in post-order, and their spans count tokens."""

    tokens: list[str]
    label: int
    ptb: str
    node_start: list[int]
    node_end: list[int]
    node_label: list[int]
    node_probabilities: list[list[float]]


Prediction = TypedDict(
    "Prediction",
    {
        "file": NotRequired[str],
        "split": NotRequired[str],
        "line": NotRequired[int],
        "id": NotRequired[str],
        "text": str,
        "label": int | None,
        "class": str | None,
        "probabilities": list[float] | None,
        "score": NotRequired[float | None],
        "polarity": NotRequired[Literal["negative", "neutral", "positive"] | None],
        "no_known_words": bool,
        "explanation": NotRequired[list[Phrase]],
        "sentences": NotRequired[list[SentencePrediction]],
    },
)
"""One text's answer; docs/reference/prediction.md explains each key. Only a blank item of `texts` gets None."""


@dataclass(frozen=True, kw_only=True)
class LabelledBatch:
    """A batch of texts, labelled. `trees` and `node_probabilities` are None for a model of whole texts only.

    Attributes:
        answered: The rows of `fields` that have words. The other arrays of texts hold only these.
        probabilities: [answered texts, classes].
        trees: Each node has its most probable class as its label.
    """

    scheme: Scheme
    fields: dict[str, list[Any]]
    answered: np.ndarray
    probabilities: np.ndarray
    no_known_words: np.ndarray
    explanations: list[list[Phrase]] | None
    trees: Corpus | None
    tree_text: np.ndarray
    node_probabilities: np.ndarray | None
    notes: Notes

    def __len__(self) -> int:
        return len(self.fields["text"])

    def columns(self) -> dict[str, list[Any]]:
        """What a record says of each whole text."""
        labels = self.probabilities.argmax(axis=1).tolist()
        answers = {
            "label": labels,
            "class": [self.scheme.classes[label] for label in labels],
            "probabilities": _listed(self.probabilities),
        }
        if self.scheme.polarity:
            answers["score"] = _listed(self.probabilities @ sentiment_scale(self.scheme))
            answers["polarity"] = [_POLARITIES[side + 1] for side in _sides(self.probabilities, self.scheme).tolist()]
        columns = self.fields | {name: self._with_blanks(values, None) for name, values in answers.items()}
        columns["no_known_words"] = self._with_blanks(self.no_known_words.tolist(), True)
        if self.explanations is not None:
            columns["explanation"] = [phrases or [] for phrases in self._with_blanks(self.explanations, None)]
        return columns

    def by_text(self, of_sentences: list[Any]) -> list[list[Any]]:
        """Group values of the sentences by their text."""
        counts = np.bincount(self.answered[self.tree_text], minlength=len(self))
        return [of_sentences[start:end] for start, end in pairwise(arrays.offsets_of(counts).tolist())]

    def records(self) -> Iterator[Prediction]:
        columns = self.columns()
        if self.trees is not None and self.node_probabilities is not None:
            columns["sentences"] = self.by_text(_sentences(self.trees, self.node_probabilities))
        return (cast(Prediction, dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))

    def _with_blanks(self, answers: list[Any], blank: object) -> list[Any]:
        if len(answers) == len(self):
            return answers
        by_row = dict(zip(self.answered.tolist(), answers, strict=True))
        return [by_row.get(row, blank) for row in range(len(self))]


def sentiment_scale(scheme: Scheme) -> np.ndarray:
    """Each class's place from 0, the most negative, to 1, the most positive. The scheme must have polarity."""
    return np.linspace(0, 1, len(scheme.classes)) if scheme.is_slider else (np.array(scheme.polarity) + 1) / 2


def _sides(probabilities: np.ndarray, scheme: Scheme) -> np.ndarray:
    """-1, 0 or 1: the side whose classes together are the most probable. Two equal sides make it 0."""
    polarity = np.array(scheme.polarity)
    negative, neutral, positive = (probabilities[:, polarity == side].sum(axis=1) for side in (-1, 0, 1))
    return np.where(neutral > np.maximum(negative, positive), 0, np.sign(positive - negative)).astype(int)


def _sentences(trees: Corpus, probabilities: np.ndarray) -> list[SentencePrediction]:
    starts, ends, labels = trees.node_start.tolist(), trees.node_end.tolist(), trees.node_label.tolist()
    listed, bounds = _listed(probabilities), pairwise(trees.node_offsets.tolist())
    return [
        {
            "tokens": tokens,
            "label": labels[end - 1],
            "ptb": ptb,
            "node_start": starts[first:end],
            "node_end": ends[first:end],
            "node_label": labels[first:end],
            "node_probabilities": listed[first:end],
        }
        for tokens, ptb, (first, end) in zip(trees.token_lists(), format_trees(trees).to_pylist(), bounds, strict=True)
    ]


def _listed(probabilities: np.ndarray) -> list[Any]:
    return probabilities.astype(np.float64).round(_DECIMALS).tolist()
