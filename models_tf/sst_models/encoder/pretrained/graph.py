"""The forward pass of `transformer.py` as an ONNX graph.

Texts lie end to end with no padding, as [pieces, width]. Only attention sees where one ends, and it takes them one at
a time. Every other step works on each row by itself. So a text's states are the same, bit for bit, in any batch.

ONNX Runtime's MultiHeadAttention, SkipLayerNormalization and BiasGelu are slower on a CPU than their parts.
"""

from collections.abc import Mapping

import numpy as np

from sst_models.encoder.pretrained import quantization
from sst_models.encoder.pretrained.architecture import Architecture, BaseWeights
from sst_models.encoder.pretrained.onnx_writer import GraphWriter, integers

_Layer = Mapping[str, np.ndarray]
_FUSED = "com.microsoft.FusedMatMul"


def write_transformer(
    writer: GraphWriter,
    architecture: Architecture,
    weights: BaseWeights,
    piece: str,
    length: str,
    sample: np.ndarray | None,
) -> list[str]:
    """The states [pieces, width] after the embeddings and after each layer.

    Args:
        piece, length: The ids of all the texts' pieces, marks included, and how many each text has.
        sample: The pieces of a text on which to measure the ranges of 8-bit products, or None to keep float32.
    """
    embeddings, layers = weights
    starts = writer("CumSum", length, np.int64(0), exclusive=1)
    places = writer("Range", np.int64(0), writer("Size", piece), np.int64(1))
    # [texts, pieces] has each text's start wherever a piece is not before it.
    column = writer("Unsqueeze", starts, integers(1))
    own_start = writer(
        "ReduceMax",
        writer("Where", writer("LessOrEqual", column, places), column, np.int64(0)),
        integers(0),
        keepdims=0,
    )
    positions = writer("Gather", embeddings["positions"], writer("Sub", places, own_start))
    summed = writer("Add", writer("Gather", embeddings["pieces"], piece), positions)
    norm = embeddings["norm.weight"], embeddings["norm.bias"]
    states = [writer("LayerNormalization", summed, *norm, epsilon=architecture.epsilon)]
    inputs = [{}] * len(layers) if sample is None else quantization.sample_inputs(architecture, weights, sample)
    text_places = writer("SplitToSequence", places, length)
    for layer, seen in zip(layers, inputs, strict=True):
        states.append(_layer(writer, architecture, layer, seen, states[-1], text_places))
    return states


def _layer(
    writer: GraphWriter, architecture: Architecture, layer: _Layer, seen: _Layer, states: str, text_places: str
) -> str:
    def product(name: str, rows: str, offset: np.ndarray | None = None) -> tuple[str, np.ndarray]:
        """The product of `rows + offset` with a matrix, as a sum whose constant part is still to be added."""
        matrix, bias = layer[f"{name}.weight"], layer[f"{name}.bias"]
        offset = np.zeros_like(matrix[:, 0]) if offset is None else offset
        bias = bias + offset @ matrix
        if not seen:
            return writer("MatMul", rows, matrix), bias
        return quantization.write_product(writer, rows, matrix, bias, seen[name] - offset, name)

    def normalized(name: str, skipped: str, change: str, bias: np.ndarray) -> str:
        norm = layer[f"{name}.weight"], layer[f"{name}.bias"]
        summed = writer("Add", writer("Add", change, bias), skipped)
        return writer("LayerNormalization", summed, *norm, epsilon=architecture.epsilon)

    query_key_value, bias = product("query_key_value", states)
    # The keys' bias moves all of a query's scores alike, and the values' passes through the weighted mean unchanged.
    query_bias, _, value_bias = np.split(bias, 3)
    context = _attention(writer, query_key_value, query_bias.reshape(architecture.heads, -1), text_places)
    states = normalized("attention_norm", states, *product("attention", context, value_bias))
    expansion = states, layer["expand.weight"], layer["expand.bias"]
    wide = quantization.write_expansion(writer, *expansion, seen["expand"]) if seen else writer("Gemm", *expansion)
    return normalized("output_norm", states, *product("contract", writer("com.microsoft.Gelu", wide)))


def _attention(writer: GraphWriter, query_key_value: str, query_bias: np.ndarray, text_places: str) -> str:
    """[pieces, width], from [pieces, 3 × width], a bias [heads, size] and the sequence of each text's rows."""
    heads, size = query_bias.shape
    by_head = writer("Reshape", query_key_value, integers(-1, heads, size))
    with writer.each_of(text_places) as text:
        first = writer("Mul", text[0], np.int64(3))
        query, key, value = (writer("Gather", by_head, writer("Add", first, np.int64(part))) for part in range(3))
        # With transBatch, a product reads [pieces, heads, size] as [heads, pieces, size], and nothing is copied.
        scores = writer(
            _FUSED, writer("Add", query, query_bias), key, alpha=size**-0.5, transBatchA=1, transBatchB=1, transB=1
        )
        context = writer(_FUSED, writer("Softmax", scores), value, transBatchB=1)
        text.append(writer("Transpose", context, perm=[1, 0, 2]))
    return writer("Reshape", writer("ConcatFromSequence", text[-1], axis=0), integers(-1, heads * size))
