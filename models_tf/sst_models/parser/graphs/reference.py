"""The graphs in NumPy, for a Python that ONNX Runtime has no wheel for."""

import numpy as np

_STEPS = 127
# Float32 holds whole numbers up to 2 ** 24, so it adds this many products of two bytes exactly.
_EXACT_TERMS = 1024


def lstm_step(
    inputs: np.ndarray,
    state: np.ndarray,
    cell: np.ndarray,
    kernel: np.ndarray,
    kernel_scale: np.ndarray,
    bias: np.ndarray,
) -> list[np.ndarray]:
    sums = _times(_bytes(np.hstack([inputs, state])), kernel) * (kernel_scale / _STEPS) + bias
    input_sum, forget_sum, candidate_sum, output_sum = np.split(sums, 4, axis=1)
    cell = _sigmoid(forget_sum) * cell + _sigmoid(input_sum) * np.tanh(candidate_sum)
    return [_sigmoid(output_sum) * np.tanh(cell), cell]


def span_scores(
    states: np.ndarray,
    edge_kernel: np.ndarray,
    edge_scale: np.ndarray,
    edge_bias: np.ndarray,
    biaffine: np.ndarray,
    biaffine_scale: np.ndarray,
) -> list[np.ndarray]:
    sums = _times(_bytes(states), edge_kernel) * (edge_scale / _STEPS) + edge_bias
    starts, ends = np.split(np.maximum(sums, 0.1 * sums), 2, axis=2)
    start_bytes, start_scale = _scaled_bytes(starts)
    side_bytes, side_scale = _scaled_bytes(_times(start_bytes, biaffine) * biaffine_scale)
    end_bytes, end_scale = (array.swapaxes(1, 2) for array in _scaled_bytes(ends))
    scale = start_scale * side_scale * end_scale
    return [_times(side, end_bytes) * scale for side in np.split(side_bytes, 2, axis=2)]


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values * _STEPS), -_STEPS - 1, _STEPS)


def _scaled_bytes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-12)
    return _bytes(rows / largest), largest / _STEPS


def _times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    exact = np.float32 if left.shape[-1] <= _EXACT_TERMS else np.float64
    return np.matmul(left, right, dtype=exact).astype(np.float32, copy=False)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(values / 2)) / 2
