"""The binary, or constituency, Tree-LSTM of Tai et al. (2015)."""

import numpy as np

from sst_models.engine.cell import Cell, Tensor, Weights
from sst_models.tf import tf


class TreeLSTM(Cell):
    """A state is the output h followed by the memory c. Each child has a forget gate that sees both children."""

    step_width = 32

    def initial_weights(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        dim = self.dim
        return {
            "leaf_W": rng.normal(0, self.word_dim**-0.5, (self.word_dim, 3 * dim)),
            "leaf_b": np.zeros(3 * dim),
            "U": rng.normal(0, 0.5 * (2 * dim) ** -0.5, (2 * dim, 5 * dim)),
            "b": np.zeros(5 * dim),
        }

    def leaf(self, weights: Weights, words: Tensor) -> Tensor:
        candidate, input_gate, output_gate = tf.split(words @ weights["leaf_W"] + weights["leaf_b"], 3, 1)
        memory = _sigmoid(input_gate) * tf.tanh(candidate)
        return tf.concat([_sigmoid(output_gate) * tf.tanh(memory), memory], 1)

    def compose(self, weights: Weights, children: Tensor) -> Tensor:
        return self.forward(weights, children)[0]

    def prepare(self, weights: Weights) -> Weights:
        return weights | {"Ut": tf.transpose(weights["U"])}

    def forward(self, prepared: Weights, children: Tensor) -> tuple[Tensor, list[Tensor]]:
        _, left, _, right = tf.split(children, 4, 1)
        inputs = self._outputs(children) @ prepared["U"] + prepared["b"]
        candidate, input_gate, output_gate, forget_left, forget_right = _gates(inputs)
        memory = input_gate * candidate + forget_left * left + forget_right * right
        return tf.concat([output_gate * tf.tanh(memory), memory], 1), [inputs, memory]

    def backward(
        self, prepared: Weights, children: Tensor, kept: list[Tensor], gradient: Tensor
    ) -> tuple[Tensor, Tensor]:
        _, left, _, right = tf.split(children, 4, 1)
        candidate, input_gate, output_gate, forget_left, forget_right = _gates(kept[0])
        squashed = tf.tanh(kept[1])
        d_output, d_memory = tf.split(gradient, 2, 1)
        d_memory += d_output * output_gate * (1 - squashed * squashed)
        delta = tf.concat(
            [
                d_memory * input_gate * (1 - candidate * candidate),
                d_memory * candidate * input_gate * (1 - input_gate),
                d_output * squashed * output_gate * (1 - output_gate),
                d_memory * left * forget_left * (1 - forget_left),
                d_memory * right * forget_right * (1 - forget_right),
            ],
            1,
        )
        d_left, d_right = tf.split(delta @ prepared["Ut"], 2, 1)
        return tf.concat([d_left, d_memory * forget_left, d_right, d_memory * forget_right], 1), delta

    def weight_gradients(self, weights: Weights, children: Tensor, delta: Tensor) -> Weights:
        return {"U": tf.matmul(self._outputs(children), delta, transpose_a=True), "b": tf.reduce_sum(delta, 0)}

    def _outputs(self, children: Tensor) -> Tensor:
        left, _, right, _ = tf.split(children, 4, 1)
        return tf.concat([left, right], 1)


def _gates(inputs: Tensor) -> list[Tensor]:
    candidate, *gates = tf.split(inputs, 5, 1)
    return [tf.tanh(candidate), *map(_sigmoid, gates)]


def _sigmoid(x: Tensor) -> Tensor:
    return 0.5 + 0.5 * tf.tanh(0.5 * x)
