"""Join a model and a parser, and describe what they predict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sst_models.data.examples import Examples
from sst_models.kinds import TextModel, TreeModel
from sst_models.parser import load_parser
from sst_models.prediction.inputs import Texts
from sst_toolkit.building.parsing import Parser
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.chains import right_branching
from sst_toolkit.trees.corpus import UNLABELLED, Corpus
from sst_toolkit.trees.ptb import format_trees

_DECIMALS = 4


@dataclass(frozen=True)
class Predictions:
    """A batch of texts, labelled. `trees` and `node_probabilities` are None for a model of whole texts only.

    Attributes:
        probabilities: [texts, classes]. A tree model's is the mean over the roots of the text's sentences.
        trees: Each node has its most probable class as its label.
    """

    texts: Texts
    probabilities: np.ndarray
    trees: Corpus | None
    node_probabilities: np.ndarray | None
    scheme: Scheme

    def records(self, *, nodes: bool = True) -> Iterator[dict[str, Any]]:
        """One record a text, ready for JSON. Without `nodes`, each of its sentences is only a `ptb` string."""
        sentences = iter(self._sentences(nodes))
        counts = np.bincount(self.texts.sentence_text).tolist()
        labels, rows = self.probabilities.argmax(axis=1).tolist(), _listed(self.probabilities)
        for fields, label, row, count in zip(self.texts.fields, labels, rows, counts, strict=True):
            record = {**fields, "label": label, "class": self.scheme.classes[label], "probabilities": row}
            yield record if self.trees is None else record | {"sentences": [next(sentences) for _ in range(count)]}

    def _sentences(self, nodes: bool) -> Iterator[dict[str, Any]]:
        trees, probabilities = self.trees, self.node_probabilities
        if trees is None or probabilities is None:
            return
        for index, ptb in enumerate(format_trees(trees).to_pylist()):
            if not nodes:
                yield {"ptb": ptb}
                continue
            own = slice(*trees.node_offsets[index : index + 2])
            yield {
                "tokens": self.texts.sentences[index],
                "label": int(trees.node_label[own.stop - 1]),
                "ptb": ptb,
                **{name: getattr(trees, name)[own].tolist() for name in ("node_start", "node_end", "node_label")},
                "node_probabilities": _listed(probabilities[own]),
            }


class Predictor:
    """Labels batches of `Texts`. Without a `parser`, the shipped one is loaded when a text first needs it."""

    def __init__(self, model: TreeModel | TextModel, *, parser: Parser | None = None) -> None:
        if not isinstance(model, TreeModel | TextModel):
            raise SstError("this model predicts no sentiment", hint="Give a parser with --parser, not with --model.")
        self.model = model
        self.labels_nodes = isinstance(model, TreeModel)
        self._given_parser = parser

    @cached_property
    def _parser(self) -> Parser:
        # A model of whole texts reads only the tokens, so any trees will do.
        return self._given_parser or (load_parser() if self.labels_nodes else right_branching)

    def __call__(self, texts: Texts) -> Predictions:
        model, n_texts, n_classes = self.model, len(texts.fields), len(self.model.scheme.classes)
        trees = self._parser(texts.sentences) if texts.trees is None else texts.trees
        # The input's own labels must not reach the model, and may belong to another scheme.
        trees = trees.with_labels(np.full_like(trees.node_label, UNLABELLED))
        unknown = np.full(n_texts, UNLABELLED)
        examples = replace(
            Examples.from_trees(trees, n_classes),
            tree_text=np.array(texts.sentence_text),
            text_label=unknown,
            text_distribution=np.zeros((n_texts, n_classes), np.float32),
            text_fold=unknown,
        )
        if not isinstance(model, TreeModel):
            return Predictions(texts, model.predict_documents(examples), None, None, model.scheme)
        by_node = model.predict(trees)
        by_text = examples.mean_by_text(by_node[trees.roots])
        return Predictions(texts, by_text, trees.with_labels(by_node.argmax(axis=1)), by_node, model.scheme)


def _listed(probabilities: np.ndarray) -> list[list[float]]:
    return probabilities.astype(np.float64).round(_DECIMALS).tolist()
