"""Writing a treebank folder, with one commit point.

New shards are staged in a hidden folder and named by their content. They are moved in beside the old ones, then the
card is replaced, and only then are the old shards deleted. A crash leaves the old treebank or the new one.
"""

import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import LOCK_NAME, locked, sync_folder, write_atomically
from sst_toolkit.treebank.card import SHARD_PATH, Card, Shard, format_card, has_card
from sst_toolkit.treebank.card_text import describe
from sst_toolkit.treebank.reader import Treebank, shard_digest
from sst_toolkit.treebank.schema import CARD_NAME, DATA_FOLDER, SCHEMAS, SPLITS

_STAGING = ".sst-staging"
_WRITER_THREADS = 2
_ROW_GROUP_BYTES = 32 << 20
_MAX_SHARD_ROWS = 1_000_000
_REPETITIVE_TEXT = ("origin", "worker", "source", "reason", "tokens.list.element")
_DESKTOP_CLUTTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def check_destination(folder: Path) -> None:
    """Refuse any place but a treebank, an empty folder, or what a killed first build left."""
    if not folder.exists() or has_card(folder):
        return
    if folder.is_dir():
        names = {path.name for path in folder.iterdir()} - {LOCK_NAME, *_DESKTOP_CLUTTER}
        # Shards with no staging folder beside them are a treebank that has lost its card, and may hold votes.
        if not names or (_STAGING in names and names <= {_STAGING, DATA_FOLDER}):
            return
    raise SstError("this exists and is not a treebank, so it is left alone", path=folder, hint="Choose another folder.")


class ShardWriter:
    """Stages the shards of a treebank's next state. Get one from `rewriting`."""

    def __init__(self, folder: Path, pool: ThreadPoolExecutor) -> None:
        self._folder, self._pool = folder, pool
        self._shards: list[Future[Shard]] = []
        self._numbers: Counter[tuple[str, str]] = Counter()

    def add(self, config: str, split: str, table: pa.Table) -> None:
        """Append rows to a config's split. They are written while the caller makes the next ones."""
        for start in range(0, len(table), _MAX_SHARD_ROWS):
            if len(self._shards) > _WRITER_THREADS:
                self._shards[-_WRITER_THREADS - 1].result()
            rows = table.slice(start, _MAX_SHARD_ROWS)
            self._shards.append(self._pool.submit(self._stage, config, split, self._numbers[config, split], rows))
            self._numbers[config, split] += 1

    def commit(self, card: Card) -> Treebank:
        """Make the staged shards the treebank."""
        shards = [future.result() for future in self._shards]
        shards.sort(key=lambda shard: (list(SCHEMAS).index(shard.config), SPLITS.index(shard.split)))
        card = replace(card, shards=tuple(shards))
        staging = self._folder / _STAGING
        write_atomically(staging / CARD_NAME, format_card(card, describe(card)).encode())
        for shard in shards:
            target = self._folder / shard.path
            target.parent.mkdir(parents=True, exist_ok=True)
            (staging / f"{shard.config}-{target.name}").replace(target)
        for folder in {parent for shard in shards for parent in Path(shard.path).parents}:
            sync_folder(self._folder / folder)
        (staging / CARD_NAME).replace(self._folder / CARD_NAME)
        sync_folder(self._folder)
        _delete_shards(self._folder, keep={shard.path for shard in shards})
        return Treebank(self._folder, card)

    def _stage(self, config: str, split: str, number: int, table: pa.Table) -> Shard:
        content = _parquet(table)
        name = f"{split}-{number:05d}-{shard_digest(content)}.parquet"
        write_atomically(self._folder / _STAGING / f"{config}-{name}", content)
        return Shard(config, split, f"{DATA_FOLDER}/{config}/{name}", len(table))


@contextmanager
def rewriting(folder: Path) -> Iterator[ShardWriter]:
    """Hold a treebank's lock. Without a `commit`, the treebank stays as it was and a new folder is removed."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        check_destination(folder)
        (folder / _STAGING).mkdir(exist_ok=True)
        try:
            with ThreadPoolExecutor(_WRITER_THREADS) as pool:
                yield ShardWriter(folder, pool)
        finally:
            if not has_card(folder):
                _delete_shards(folder, keep=set())
            shutil.rmtree(folder / _STAGING, ignore_errors=True)
            if is_new and not has_card(folder):
                shutil.rmtree(folder, ignore_errors=True)


def _delete_shards(folder: Path, keep: set[str]) -> None:
    for path in folder.glob(f"{DATA_FOLDER}/*/*.parquet"):
        name = path.relative_to(folder).as_posix()
        if name not in keep and SHARD_PATH.fullmatch(name):
            path.unlink()
    for path in [*(folder / DATA_FOLDER / config for config in SCHEMAS), folder / DATA_FOLDER]:
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _parquet(table: pa.Table) -> pa.Buffer:
    # Chunk boundaries and buffer sizes depend on how the rows were come by, and must not reach the bytes.
    table = table.combine_chunks()
    text_bytes = sum(column.nbytes for column in table.columns if pa.types.is_string(column.type))
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=len(table) // (1 + text_bytes // _ROW_GROUP_BYTES) + 1,
        compression="zstd",
        use_dictionary=_REPETITIVE_TEXT,
        write_statistics=False,
    )
    return sink.getvalue()
