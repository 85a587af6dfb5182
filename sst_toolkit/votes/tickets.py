"""Tickets: what a job writes beside each question, so that the answer is known whatever becomes of the file.

A ticket is `t` and 24 hexadecimal digits. It needs no record to be understood:

    t 3fa2 91c0 5be07d44 002 c81f9
      |    |    |        |   a check of the rest and of the phrase, so that a row which was mixed up shows
      |    |    |        the block: the first judge's rows, the second's, and so on
      |    |    the job's own number, which is random
      |    the scale that was asked on
      the start of the treebank's id

The first three parts are the job's id. Sheets that are out rest on all of this: it cannot change.
"""

import json
import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, Mask
from sst_toolkit.io.names import name_key
from sst_toolkit.scheme import Scheme
from sst_toolkit.votes.hashing import hash_keys

TICKET = re.compile(r"t(?!0{16})[0-9a-f]{24}")
_CHECK_BITS = 20
_LAYOUT = np.dtype([("job", ">u8"), ("row", ">u4")])


def scale_id(scheme: Scheme) -> str:
    """What gives a vote its meaning: the slider's length, or the categories in their order."""
    return _scale_id(scheme.ticks, scheme.classes)


def readable_scales(scheme: Scheme) -> set[str]:
    """The scales whose votes mean the same in this scheme. A slider may be binned anew, and categories added."""
    return {_scale_id(scheme.ticks, scheme.classes[:count]) for count in range(2, len(scheme.classes) + 1)}


def same_scale(old: Scheme, new: Scheme) -> bool:
    """Whether votes that were given under the old scheme mean the same under the new one."""
    return old.ticks == new.ticks and (old.is_slider or _names(new.classes[: len(old.classes)]) == _names(old.classes))


def _scale_id(ticks: int, classes: Sequence[str]) -> str:
    return xxh3_64_hexdigest(json.dumps(ticks or _names(classes)).encode())[:4]


def _names(classes: Sequence[str]) -> list[str]:
    return [name_key(name) for name in classes]


def new_job_id(treebank_id: str, scheme: Scheme) -> str:
    return treebank_id[:4] + scale_id(scheme) + secrets.token_hex(4)


def job_scale(job: str) -> str:
    return job[4:8]


def is_job_of(job: str, treebank_id: str) -> bool:
    return job[:4] == treebank_id[:4]


def format_tickets(job: str, block: int, phrases: Keys) -> pa.LargeStringArray:
    packed = np.empty(len(phrases), _LAYOUT)
    packed["job"] = int(job, 16)
    packed["row"] = (block << _CHECK_BITS) | _check(hash_keys(np.uint64(int(job, 16)), block), phrases)
    digits = np.frombuffer(packed.tobytes().hex().encode(), np.uint8).reshape(-1, 2 * _LAYOUT.itemsize)
    characters = np.insert(digits, 0, ord("t"), axis=1)
    return arrays.packed_strings(characters.ravel(), np.arange(len(phrases) + 1) * characters.shape[1])


class Tickets(NamedTuple):
    """Tickets as they were read.

    Attributes:
        blocks: A key for the job and the block. It is stored as the vote's assignment.
        fit: Whether each was made for the phrase beside it.
    """

    jobs: Keys
    blocks: Keys
    fit: Mask

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls(np.zeros(rows, np.uint64), np.zeros(rows, np.uint64), np.zeros(rows, bool))


def parse_tickets(tickets: Sequence[str], phrases: Keys) -> Tickets:
    """Read texts that match `TICKET`."""
    packed = np.frombuffer(bytes.fromhex("".join(tickets).replace("t", "")), _LAYOUT)
    jobs, rows = packed["job"].astype(np.uint64), packed["row"].astype(np.uint64)
    blocks = hash_keys(jobs, rows >> _CHECK_BITS)
    return Tickets(jobs, blocks, _check(blocks, phrases) == rows % (1 << _CHECK_BITS))


def ticket_keys(blocks: Keys, phrases: Keys) -> Keys:
    """The `vote_id` of each ticket's vote. Where the owner lets a second person's answer count too, it is 1 more."""
    return hash_keys(blocks, phrases)


def _check(blocks: Keys, phrases: Keys) -> Keys:
    return ticket_keys(blocks, phrases) >> np.uint64(64 - _CHECK_BITS)
