"""Products of 8-bit integers in place of float32 ones.

- No other text can change a row's rounding. Each row has a scale of its own, found as the graph runs. Only the widest
  product has a fixed one, which spares two passes over its result. Its inputs come from a layer norm, and vary little.
- Processors without VNNI add the products of inputs 2i and 2i + 1 in 16 bits, where 255 × 128 just fits. So no such
  pair of weights sums to more than ±128. That halves the squared error of the usual bound, ±63 for each.
- A few of a base's dimensions are always far from zero, or far wider than the rest, and would take up the whole range.
  So inputs are centred and evened out, and the matrix makes up for it (SmoothQuant, Xiao et al. 2023).
"""

from collections.abc import Iterator, Mapping

import numpy as np

from sst_models.encoder.pretrained.architecture import Architecture, BaseWeights
from sst_models.encoder.pretrained.onnx_writer import GraphWriter, integers

_PRODUCT = "com.microsoft.MatMulIntegerToFloat"
# Rounding two weights may add one to their sum.
_LARGEST_WEIGHT = 127
# The share of the unevenness that moves from the inputs to each matrix. All pieces attend to the few whose states are
# the most uneven, so keys and values need more. What GELU gives is uneven in other places for each piece, and is left.
_SMOOTHING = {"query_key_value": 0.8, "attention": 0.5, "expand": 0.6}
# The fixed range is this much wider than the sample's.
_HEADROOM = 1.5
_MIDDLE = np.uint8(128)
# GELU is never below -0.17, so its zero can be low in the range of a byte.
_GELU_ZERO, _GELU_LOWEST = np.uint8(16), 0.17


def write_product(
    writer: GraphWriter, rows: str, matrix: np.ndarray, bias: np.ndarray, sample: np.ndarray, name: str
) -> tuple[str, np.ndarray]:
    """`rows @ matrix`, and the bias that is still to be added, given a sample of such rows and the matrix's name."""
    if name in _SMOOTHING:
        rows, matrix, bias, _ = _evened(writer, rows, matrix, bias, sample, sample.std(axis=0), _SMOOTHING[name])
        mean = np.zeros_like(sample[0])
        zero, largest, least = _MIDDLE, writer("ReduceMax", writer("Abs", rows), integers(1)), 1e-12
    else:
        mean = sample.mean(axis=0)
        zero, largest, least = _GELU_ZERO, writer("ReduceMax", rows, integers(1)), _GELU_LOWEST / _GELU_ZERO
    step = writer("Max", writer("Div", largest, np.float32(255 - zero)), np.float32(least))
    steps = writer("Squeeze", step, integers(1))
    row_bytes = writer("QuantizeLinear", rows, steps, writer("Expand", zero, writer("Shape", steps)), axis=0)

    rounded, scale = round_weights(matrix)
    # The operator scales each row in place, which is quicker than a Mul, but only after it would add a bias.
    product = writer(_PRODUCT, row_bytes, rounded.astype(np.int8), step, scale, zero)
    # What rounding takes from an average row goes back in through the bias.
    return product, bias + mean @ matrix - mean @ rounded * scale


def write_expansion(writer: GraphWriter, rows: str, matrix: np.ndarray, bias: np.ndarray, sample: np.ndarray) -> str:
    """`rows @ matrix + bias`, with one scale for all rows."""
    spread = np.abs(sample - sample.mean(axis=0)).max(axis=0)
    rows, matrix, bias, factor = _evened(writer, rows, matrix, bias, sample, spread, _SMOOTHING["expand"])
    step, (rounded, scale) = np.float32(_HEADROOM * (spread * factor).max() / 127 + 1e-12), round_weights(matrix)
    row_bytes = writer("QuantizeLinear", rows, step, _MIDDLE)
    return writer(_PRODUCT, row_bytes, rounded.astype(np.int8), step, scale, _MIDDLE, "", bias)


def _evened(
    writer: GraphWriter,
    rows: str,
    matrix: np.ndarray,
    bias: np.ndarray,
    sample: np.ndarray,
    spread: np.ndarray,
    share: float,
) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    """The rows centred and scaled, the matrix and bias that give the same result from them, and the scales."""
    mean, weight = sample.mean(axis=0), np.sqrt(np.square(matrix).mean(axis=1))
    factor = (weight + 1e-6) ** (1 - share) / (spread + 0.1 * sample.std() + 1e-6) ** share
    return writer("Mul", writer("Sub", rows, mean), factor), matrix / factor[:, None], bias + mean @ matrix, factor


def round_weights(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers [inputs, outputs], and the scale of each output."""
    pairs = matrix[:-1:2] + matrix[1::2]
    scale = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0)) / _LARGEST_WEIGHT + 1e-12
    return np.rint(matrix / scale), scale


def sample_inputs(
    architecture: Architecture, weights: BaseWeights, piece: np.ndarray
) -> Iterator[Mapping[str, np.ndarray]]:
    """For each layer, what each of its matrices is given when the base reads these pieces."""

    def normalized(weights: Mapping[str, np.ndarray], name: str, rows: np.ndarray) -> np.ndarray:
        centred = rows - rows.mean(axis=1, keepdims=True)
        unit = centred / np.sqrt(centred.var(axis=1, keepdims=True) + architecture.epsilon)
        return unit * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(name: str, rows: np.ndarray) -> np.ndarray:
        seen[name] = rows
        return rows @ layer[f"{name}.weight"] + layer[f"{name}.bias"]

    embeddings, layers = weights
    states = normalized(embeddings, "norm", embeddings["pieces"][piece] + embeddings["positions"][: len(piece)])
    for layer in layers:
        seen: dict[str, np.ndarray] = {}
        by_head = dense("query_key_value", states).reshape(len(piece), 3, architecture.heads, -1)
        query, key, value = by_head.transpose(1, 2, 0, 3)
        scores = query @ key.mT * query.shape[-1] ** -0.5
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        context = (odds / odds.sum(axis=-1, keepdims=True) @ value).transpose(1, 0, 2).reshape(states.shape)
        states = normalized(layer, "attention_norm", states + dense("attention", context))
        inner = dense("expand", states)
        # Near enough to GELU for measuring ranges.
        inner *= (1 + np.tanh(0.8 * inner + 0.036 * inner * inner * inner)) / 2
        states = normalized(layer, "output_norm", states + dense("contract", inner))
        yield seen
