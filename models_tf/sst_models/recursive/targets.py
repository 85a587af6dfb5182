"""What each node should predict, and how much that counts in the loss."""

from typing import NamedTuple

import numpy as np

from sst_models.data.balance import class_weights
from sst_models.data.examples import Examples
from sst_models.data.targets import task_scheme, task_targets
from sst_models.recursive.settings import Settings
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import Corpus


class Targets(NamedTuple):
    trees: Corpus  # those that have a target somewhere
    node_target: np.ndarray  # float32 [nodes + 1, classes]; zeros where unlabelled, and last, for padding
    scheme: Scheme
    notes: list[str]


def make_targets(examples: Examples, scheme: Scheme, settings: Settings) -> Targets:
    """Scale targets so that a batch's loss is the sum over a tree's nodes, averaged over trees."""
    trees, notes = examples.trees, []
    label, distribution = trees.node_label.astype(np.int64), examples.node_distribution.copy()
    inherits = (label[trees.roots] < 0) & (examples.text_label[examples.tree_text] >= 0)
    if not settings.inherit_labels:
        is_whole_text = np.bincount(examples.tree_text)[examples.tree_text] == 1
        if count := np.count_nonzero(inherits & ~is_whole_text):
            notes.append(f"Sentences of longer documents that were not taught their document's label: {count:,}.")
        inherits &= is_whole_text
    if inherits.any():
        roots, texts = trees.roots[inherits], examples.tree_text[inherits]
        label[roots], distribution[roots] = examples.text_label[texts], examples.text_distribution[texts]
        notes.append(
            f"Sentences that have no label of their own and learned their document's: {len(roots):,}."
            + (" --set inherit_labels=false stops that." if settings.inherit_labels else "")
        )

    distribution = task_targets(label, distribution, scheme, task=settings.task, smoothing=settings.smoothing)
    scheme = task_scheme(scheme, settings.task)

    has_target = distribution.sum(axis=1) > 0
    kept = np.logical_or.reduceat(has_target, trees.node_offsets[:-1])
    if not kept.any():
        wanted = "a negative or positive label" if settings.task == "binary" else "a label"
        raise SstError(f"no node of the training split has {wanted}", hint="Get labels with `sst job export`.")
    if not kept.all():
        notes.append(f"Trees left out for having no label to learn from: {np.count_nonzero(~kept):,}.")
        nodes = kept[trees.node_tree]
        trees, distribution, has_target = trees.take(np.flatnonzero(kept)), distribution[nodes], has_target[nodes]

    weight = trees.node_length ** float(settings.length_weight)
    trees_per_batch = np.clip(settings.batch_tokens / trees.tree_length.mean(), 1, len(trees))
    if settings.balance:
        weight *= _balancing_weights(trees, np.where(has_target, distribution.argmax(axis=1), -1), len(scheme.classes))
    weight /= weight[has_target].mean() * trees_per_batch
    return Targets(trees, np.pad(distribution * weight[:, None], [(0, 1), (0, 0)]).astype(np.float32), scheme, notes)


def _balancing_weights(trees: Corpus, label: np.ndarray, n_classes: int) -> np.ndarray:
    """[nodes]. Sentences and smaller phrases are balanced apart, because their classes are spread so differently."""
    is_root = np.zeros(len(label), bool)
    is_root[trees.roots] = True
    weight = np.empty(len(label))
    for group in (is_root, ~is_root):
        weight[group] = class_weights(label[group], n_classes)[label[group]]
    return weight
