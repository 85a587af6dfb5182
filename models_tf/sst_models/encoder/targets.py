"""The spans that training learns from, what each should predict, and how much that counts in the loss."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sst_models.data.balance import class_weights
from sst_models.data.examples import Examples
from sst_models.data.targets import task_scheme, task_targets
from sst_models.encoder.settings import Settings
from sst_models.encoder.spans import Level, Spans
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme


class Targets(NamedTuple):
    spans: Spans  # only those that have a target
    distribution: np.ndarray  # float32 [spans, classes]
    weight: np.ndarray  # float32 [spans], adding up to 1
    scheme: Scheme
    notes: list[str]


def make_targets(examples: Examples, scheme: Scheme, settings: Settings) -> Targets:
    trees, notes = examples.trees, []
    spans = Spans.of_nodes_and_documents(examples) if examples.has_documents else Spans.of_nodes(trees)
    label, distribution = trees.node_label.astype(np.int64), examples.node_distribution.copy()
    inherits = (label[trees.roots] < 0) & (examples.text_label[examples.tree_text] >= 0)
    if settings.inherit_labels and inherits.any():
        roots, texts = trees.roots[inherits], examples.tree_text[inherits]
        label[roots], distribution[roots] = examples.text_label[texts], examples.text_distribution[texts]
        notes.append(f"Sentences that have no label of their own and learned their document's: {len(roots):,}.")
    if examples.has_documents:
        label = np.concatenate([label, examples.text_label])
        distribution = np.concatenate([distribution, examples.text_distribution])

    distribution = task_targets(label, distribution, scheme, task=settings.task, smoothing=settings.smoothing)
    has_target = distribution.sum(axis=1) > 0
    if not has_target.any():
        wanted = "a negative or positive label" if settings.task == "binary" else "a label"
        hint = "Get labels with `sst job export`."
        raise SstError(f"no node or document of the training split has {wanted}", hint=hint)
    spans, distribution = spans.select(has_target), distribution[has_target].astype(np.float32)
    taught_class = distribution.argmax(axis=1) if settings.task == "binary" else label[has_target]
    weight = _weights(spans, settings)
    if settings.balance:
        for at_level in (spans.level == level for level in Level):
            weight[at_level] *= class_weights(taught_class[at_level], distribution.shape[1])[taught_class[at_level]]
    weight = (weight / weight.sum()).astype(np.float32)
    return Targets(spans, distribution, weight, task_scheme(scheme, settings.task), notes)


def _weights(spans: Spans, settings: Settings) -> np.ndarray:
    """Long phrases count for more than short ones, which are many and easy. All documents count alike."""
    weight = (spans.end - spans.start) ** float(settings.length_weight)
    if (documents := spans.level == Level.DOCUMENT).any():
        weight[documents] = weight[documents].mean()
    weight[spans.level != Level.PHRASE] *= settings.sentence_weight
    places, words = spans.words()
    counts = Counter(words)
    # "the" has one label, however often it occurs.
    weight[places] /= np.sqrt([counts[word] for word in words])
    return weight
