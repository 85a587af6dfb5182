"""The results that a long run has so far, kept so that it can be stopped and run again.

They lie in a hidden folder beside the output, an Arrow file for each shard. A file is named by the hash of the shard
and of all else that decides its result, so a changed input or model never meets a stale one.
"""

import io
import os
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from sst_toolkit.io.files import StrPath, write_atomically

_FORMAT_VERSION = 1


class FinishedShards:
    """
    Attributes:
        recalled: How many shards an earlier run had finished.
    """

    def __init__(self, folder: Path, key: object) -> None:
        self.folder = folder
        self.recalled = 0
        self._key = key
        self._written: set[Path] = set()

    def recall_or_submit(self, shard: Any, submit: Callable[[Any], Callable[[], Any]]) -> Callable[[], Any]:
        """A function that gives the shard's result, from its file or else from `submit`."""
        path = self.folder / f"{_hash((self._release, self._key, shard))}.arrow"
        # A file that is missing or damaged only costs the time to make it again.
        with suppress(OSError, pa.ArrowException):
            table = pa.ipc.open_file(pa.py_buffer(path.read_bytes())).read_all()
            self.recalled += path not in self._written
            return lambda: table
        return partial(self._keep, path, submit(shard))

    def _keep(self, path: Path, result: Callable[[], pa.Table]) -> pa.Table:
        table, content = result(), pa.BufferOutputStream()
        with pa.ipc.new_file(content, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            writer.write_table(table)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content.getvalue())
        self._written.add(path)
        return table

    @cached_property
    def _release(self) -> tuple[int, str]:
        from importlib.metadata import version

        return _FORMAT_VERSION, version("sst-toolkit")


@contextmanager
def finished_shards(output: StrPath, key: object) -> Iterator[FinishedShards]:
    """Keep the results of the work towards `output`, until the block ends without an error.

    Args:
        key: Plain values that stand for all that decides a result but the shard: the options, the models' hashes.
    """
    target = Path(os.path.abspath(output))  # noqa: PTH100 (`resolve` would follow a link to another folder)
    finished = FinishedShards(target.with_name(f".{target.name}.sst-shards"), key)
    yield finished
    shutil.rmtree(finished.folder, ignore_errors=True)


def _hash(value: object) -> str:
    content = io.BytesIO()
    pickler = pickle.Pickler(content, protocol=5)
    # Without the memo, equal values give equal bytes whether or not they are the same objects.
    pickler.fast = True
    pickler.dump(value)
    return xxh3_128_hexdigest(content.getbuffer())
