import random

import numpy as np
import pytest

from sst_toolkit import arrays


@pytest.mark.parametrize("overlapping", [False, True])
def test_substrings_are_pythons_and_pass_arrows_full_validation(overlapping):
    rng = random.Random(0)
    text = "".join(rng.choices("ab é語🙂", k=300))
    offsets = arrays.offsets_of([len(character.encode()) for character in text])
    cuts = sorted(rng.choices(range(301), k=80))
    spans = list(zip(cuts[::2], cuts[1::2], strict=True))
    spans += [(start, min(start + size, 300)) for start in (0, 7, 290, 300) for size in range(20)] * overlapping
    data, (starts, ends) = np.frombuffer(text.encode(), np.uint8), offsets[np.array(spans).T]
    result = arrays.substrings(data, starts, ends)
    assert result.to_pylist() == [text[start:end] for start, end in spans]
    for array in (result, arrays._views(data, starts, ends)):
        array.validate(full=True)
    assert not len(arrays.substrings(data, starts[:0], ends[:0]))


@pytest.mark.parametrize("size", [0, 5, 3000, 20_000])
def test_find_is_a_dictionarys_lookup(size):
    keys = np.random.default_rng(0).integers(0, 2**64, 30_000, np.uint64)
    known = np.sort(keys[:size])
    positions = {key: index for index, key in enumerate(known.tolist())}
    assert arrays.find(known, keys).tolist() == [positions.get(key, -1) for key in keys.tolist()]
