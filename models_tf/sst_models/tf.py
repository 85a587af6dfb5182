"""The one place where TensorFlow is imported, with its start-up noise held back unless the start fails."""

import gc
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from sst_toolkit.errors import MissingLibraryError

_SURVIVED = b"\0survived\0"
# TensorFlow's C++ ends the whole process on a fatal error, so only another process can still show what it said.
_WITNESS = f"""
import sys
said = b""
while {_SURVIVED!r} not in said:
    if not (more := sys.stdin.buffer.read1()):
        advice = b"Check XLA_FLAGS and the TF_ variables of the environment, or install TensorFlow again."
        lines = [*said.splitlines()[-40:], b"Error: the process ended while TensorFlow was starting", advice, b""]
        sys.stderr.buffer.write(b"\\n".join(lines))
        break
    said += more
"""
_WITHOUT_TENSORFLOW = (
    "Install it with `pip install tensorflow`. It has no build for Python 3.15, Intel Macs or Windows on Arm: there, "
    "train on another machine. Building, labelling, the baselines and predicting with an RNTN work without it."
)


@contextmanager
def _native_stderr_held() -> Iterator[None]:
    """Divert file descriptor 2: the C++ runtime logs there before it reads its own log level."""
    if sys.stderr is None or not sys.executable:
        yield
        return
    sys.stderr.flush()
    command = [sys.executable, "-I", "-S", "-c", _WITNESS]
    # In a session of its own it is out of the reach of Ctrl-C.
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as witness:
        assert witness.stdin is not None
        kept = os.dup(2)
        try:
            os.dup2(witness.stdin.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
            with suppress(OSError):
                witness.stdin.write(_SURVIVED)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching the import's many new objects for garbage takes a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


if find_spec("tensorflow") is None:
    raise MissingLibraryError("this needs TensorFlow, which is not installed", hint=_WITHOUT_TENSORFLOW)

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with _native_stderr_held(), _collector_paused():
    try:
        import tensorflow as tf
        from tensorflow.compiler.tf2xla.python import xla
    except ImportError as error:
        cause = f"TensorFlow does not load: {str(error).strip()}"
        raise MissingLibraryError(cause, hint="Install it again, in a new virtual environment.") from error

    # Looking for devices and the first XLA compilation each log once, whatever the level.
    tf.function(lambda x: x + 1, jit_compile=True, autograph=False)(tf.constant(0))

tf.get_logger().setLevel(logging.ERROR)

__all__ = ["tf", "xla"]
