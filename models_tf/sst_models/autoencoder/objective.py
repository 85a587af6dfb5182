"""The training loss of a set of texts, batch by batch."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sst_models.autoencoder import lanes, network
from sst_models.autoencoder.model import LAYERS
from sst_models.autoencoder.settings import Settings
from sst_models.autoencoder.words import WordRows
from sst_models.data.examples import Examples


@dataclass(frozen=True)
class Gradient:
    """One batch's summed loss and its gradient. Of the word table, only `rows` have one."""

    loss: float
    layers: dict[str, np.ndarray]
    rows: np.ndarray
    words: np.ndarray  # [rows, dim]


class Objective:
    """α times the reconstruction error plus 1 - α times the cross-entropy, over all nodes.

    A node's target is its text's distribution or, on given trees, its own if it has one. Unlabelled texts have
    targets of zero, and so add reconstruction error alone.
    """

    def __init__(self, examples: Examples, rows: WordRows, settings: Settings) -> None:
        trees = examples.trees
        self.n_sentences, self.mean_length = len(trees), float(trees.tree_length.mean())
        self._settings = settings
        self._greedy = settings.trees == "greedy"
        parents = max(self.mean_length - 1, 1) if settings.reconstruction == "mean" else 1
        self._shares = np.array([settings.alpha / parents, 1 - settings.alpha], np.float32)
        self._offsets = trees.token_offsets
        self._rows = rows.of(trees)
        self._ranks = lanes.closing_ranks(trees)
        targets = examples.text_distribution[examples.tree_text][trees.node_tree]
        if settings.trees == "given":
            targets = np.where(
                examples.node_distribution.any(axis=1, keepdims=True), examples.node_distribution, targets
            )
        # A sentence of one word has no parent, so its word stands in for one.
        targets[(trees.node_length == 1) & (trees.tree_length[trees.node_tree] > 1)] *= settings.word_weight
        whole = np.zeros((len(trees.tokens), targets.shape[1]), np.float32)
        whole[trees.token_offsets[:-1]] = settings.sentence_weight * targets[trees.roots]
        self._targets = [*(targets[nodes] for nodes in lanes.token_nodes(trees)), whole]

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        batches = lanes.pack(self._offsets, rng.permutation(self.n_sentences), batch_words=self._settings.batch_words)
        return [batches[index] for index in rng.permutation(len(batches))]

    def uses_of_rows(self) -> np.ndarray:
        """How often a sentence uses each row of the word table, on average."""
        return self._rows.sum(axis=0) / self.n_sentences

    def with_fixed_trees(self, weights: Mapping[str, np.ndarray], batches: list[np.ndarray]) -> "Objective":
        """The same loss on the trees that these weights induce, which makes it smooth in the weights."""
        fixed, layers = copy(self), network.as_tensors({name: weights[name] for name in LAYERS})
        fixed._greedy, fixed._ranks = False, self._ranks.copy()
        for slots in batches if self._greedy else []:
            words = (self._rows[slots.ravel()] @ weights["words"]).reshape(*slots.shape, -1)
            boundary = network.merge(layers, words, lanes.fill(self._ranks, slots, -1), True).boundary.numpy()
            step, lane = np.nonzero(boundary >= 0)
            fixed._ranks[slots[boundary[step, lane], lane]] = step
        return fixed

    def gradient(
        self, weights: Mapping[str, np.ndarray], slots: np.ndarray, noise: np.random.Generator | None = None
    ) -> Gradient:
        """With `noise`, dropout is applied to the word vectors."""
        settings = self._settings
        picked = self._rows[slots.ravel()]
        rows, columns = np.unique(picked.indices, return_inverse=True)
        picked = sparse.csr_array((picked.data, columns, picked.indptr), (slots.size, len(rows)))
        keep = np.ones(1, np.float32)
        if noise is not None:
            keep = (noise.random((slots.size, settings.dim), np.float32) >= settings.dropout).astype(np.float32)
            keep *= (noise.random((slots.size, 1)) >= settings.word_dropout) / np.float32(1 - settings.dropout)
        loss, layers, d_words = network.loss_and_gradients(
            {name: weights[name] for name in LAYERS},
            (picked @ weights["words"][rows] * keep).reshape(*slots.shape, -1),
            lanes.fill(self._ranks, slots, -1),
            np.stack([lanes.fill(targets, slots) for targets in self._targets]),
            self._shares,
            self._greedy,
        )
        words = picked.T @ (d_words.numpy().reshape(slots.size, -1) * keep)
        return Gradient(float(loss), {name: value.numpy() for name, value in layers.items()}, rows, words)
