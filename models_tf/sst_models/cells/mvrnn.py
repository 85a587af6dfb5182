"""The matrix-vector recursive network of Socher et al. (2012)."""

import numpy as np

from sst_models.cells.rnn import near_mean
from sst_models.engine.cell import Cell, Tensor, Weights
from sst_models.tf import tf

# Most words are seen a few times only, so their matrices must learn more slowly than their vectors.
_MATRIX_SCALE = 0.2


class MVRNN(Cell):
    """Every node has a vector and a matrix, and each child's matrix acts on the other's vector.

    p = tanh(W [B a; A b] + bias) and P = M [A; B]. A state is the vector followed by the matrix's rows. The
    word table holds each matrix's difference from the identity, which is then what an unknown word gets.
    """

    max_dim = 64

    def initial_weights(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {"W": near_mean(self.dim, rng), "b": np.zeros(self.dim), "M": near_mean(self.dim, rng).T}

    def initial_words(self, vectors: np.ndarray) -> np.ndarray:
        return np.pad(vectors, [(0, 0), (0, self.dim * self.dim)])

    def leaf(self, weights: Weights, words: Tensor) -> Tensor:
        vectors = super().leaf(weights, words[:, : self.dim])
        return tf.concat([vectors, _MATRIX_SCALE * words[:, self.dim :] + np.eye(self.dim).ravel()], 1)

    def compose(self, weights: Weights, children: Tensor) -> Tensor:
        dim = self.dim
        rows = tf.reshape(children, [-1, 2 * dim + 2, dim])  # a, then A's rows, then b, then B's rows
        a, b = rows[:, 0], rows[:, dim + 1]
        crossed = tf.concat([tf.linalg.matvec(rows, a)[:, dim + 2 :], tf.linalg.matvec(rows, b)[:, 1 : dim + 1]], 1)
        # Zero columns let M pass over the vectors' rows, which is faster than cutting the matrices out.
        by_child = tf.reshape(weights["M"], [dim, 2, dim])
        padded = tf.reshape(tf.pad(by_child, [(0, 0), (0, 0), (1, 0)]), [1, dim, -1])
        matrices = tf.tile(padded, [rows.shape[0], 1, 1]) @ rows
        return tf.concat([tf.tanh(crossed @ weights["W"] + weights["b"]), tf.reshape(matrices, [-1, dim * dim])], 1)
