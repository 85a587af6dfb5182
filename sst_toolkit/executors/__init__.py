"""Run one function over many shards: in this process, on every core, or on a Ray cluster."""

from sst_toolkit.executors.finished import FinishedShards, finished_shards
from sst_toolkit.executors.mapping import EXECUTORS, check_executor, map_shards

__all__ = ["EXECUTORS", "FinishedShards", "check_executor", "finished_shards", "map_shards"]
