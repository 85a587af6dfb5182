"""The parser's two ONNX graphs. Weights are their inputs, so they serve a parser of any size.

Each `.onnx` file is compiled from the `.onnxtxt` beside it by `python -m sst_models.parser.graphs`. Compiling them on
loading would need the `onnx` package, which takes longer to import than the rest of the parser.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

import numpy as np

from sst_models.parser.graphs import reference

FOLDER = Path(__file__).parent


@cache
def load_graph(name: str) -> Callable[..., list[np.ndarray]]:
    """A function from the graph's inputs, by name, to its outputs."""
    try:
        import onnxruntime
    except ModuleNotFoundError:
        return getattr(reference, name)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Whole batches run side by side instead, which wastes no time in waiting at each small product.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession((FOLDER / f"{name}.onnx").read_bytes(), options, ["CPUExecutionProvider"])
    return lambda **inputs: session.run(None, inputs)


def single_threaded() -> AbstractContextManager:
    """Keep each product on one thread in NumPy too, whose threads wait on each other if a core is busy."""
    if load_graph("lstm_step") is not reference.lstm_step:
        return nullcontext()
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    return threadpool_limits(1, user_api="blas")
