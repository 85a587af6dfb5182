"""ONNX Runtime sessions, from graphs that are written once and then kept in the cache under a hash of their content."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sst_toolkit.errors import MissingLibraryError

CACHE_VARIABLE = "SST_CACHE"
GRAPH_FILE, WEIGHTS_FILE = "model.onnx", "model.onnx.data"
# Raise it with any change to the graphs that are written.
_GRAPH_VERSION = 5
_CACHE_BYTES = 4 << 30

_Opened = TypeVar("_Opened")


def cache_root() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get(CACHE_VARIABLE) or caches / "sst-toolkit")


def open_session(folder: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        hint = "Install it with `pip install onnxruntime`. It has no build for Python 3.15, or for 3.14 on Intel Macs."
        raise MissingLibraryError("this needs ONNX Runtime, which does not load", hint=hint) from error
    options = onnxruntime.SessionOptions()
    # Whole batches run side by side instead, so that no core waits for another at the end of each product.
    options.intra_op_num_threads = 1
    # The shapes change with every batch, and the graph is already as the optimizer would make it.
    options.enable_mem_pattern = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(folder / GRAPH_FILE), options, ["CPUExecutionProvider"])


def cached(content: object, write: Callable[[Path], None], read: Callable[[Path], _Opened]) -> _Opened:
    """What `read` makes of the folder that `write` fills, which happens only if the cache lacks it.

    Args:
        content: As JSON, all that decides what is written, such as the hashes of the weights.
    """
    name = hashlib.sha256(json.dumps([_GRAPH_VERSION, content], sort_keys=True).encode()).hexdigest()[:32]
    folder = cache_root() / "graphs" / name
    if folder.is_dir():
        with suppress(OSError):
            os.utime(folder)
        try:
            return read(folder)
        except Exception:  # ONNX Runtime's errors share no class. If it was not damage, the error comes again below.
            shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".", dir=folder.parent, ignore_cleanup_errors=True)
    except OSError:
        # A read-only home costs only time.
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with scratch as path:
        (written := Path(path, name)).mkdir()
        write(written)
        # This fails if another process was first, or the cache cannot be written.
        with suppress(OSError):
            written = written.rename(folder)
            _drop_least_used(folder.parent)
        return read(written)


def _drop_least_used(graphs: Path) -> None:
    kept = 0
    for folder in sorted(graphs.iterdir(), key=lambda each: -each.stat().st_mtime):
        if kept > _CACHE_BYTES:
            shutil.rmtree(folder, ignore_errors=True)
        kept += sum(path.stat().st_size for path in folder.rglob("*"))
