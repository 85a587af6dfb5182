"""The tokens and trees that a treebank already has for a text.

Votes are stored by phrase, so a text that was split or parsed a little otherwise would lose some that were paid for.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from sst_toolkit import arrays
from sst_toolkit.building.parsed_trees import NO_OFFSET, Forest
from sst_toolkit.formats.records import Document
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.schema import shard_corpus
from sst_toolkit.trees.corpus import UNLABELLED

_COLUMNS = ["document_id", "text", "ptb", "tokens", "token_start", "token_end"]


def stored_trees(bank: Treebank, documents: Mapping[int, Document]) -> Iterator[Forest]:
    """Yield the unlabelled trees of those documents that the treebank has. `Forest.document` holds their keys."""
    wanted = {document.text for document in documents.values()}
    first_id: dict[str, str] = {}
    for shard in bank.shards("documents", columns=["id", "text"]):
        for id, text in zip(shard["id"].to_pylist(), shard["text"].to_pylist(), strict=True):
            if text in wanted:
                first_id.setdefault(text, id)
    takers: dict[str, list[int]] = {}
    for number, document in documents.items():
        if document.text in first_id:
            takers.setdefault(first_id[document.text], []).append(number)
    for shard in bank.shards("sentences", columns=_COLUMNS) if takers else ():
        ids = shard["document_id"].to_pylist()
        pairs = [
            (row, number)
            for row, id in enumerate(ids)
            for number in takers.get(id, ())
            if documents[number].tokens is None or documents[number].tokens == shard["tokens"][row].as_py()
        ]
        if pairs:
            rows, numbers = np.array(pairs).T
            yield _forest(shard.take(arrays.to_arrow(rows)), numbers, bank)


def _forest(sentences: pa.Table, numbers: np.ndarray, bank: Treebank) -> Forest:
    trees = shard_corpus(sentences)
    spans = np.full((2, len(trees.tokens)), NO_OFFSET, np.int32)
    has_offsets = np.repeat(arrays.to_numpy(sentences["token_start"].is_valid()), trees.tree_length)
    spans[:, has_offsets] = [arrays.to_numpy(sentences[name]) for name in ("token_start", "token_end")]
    texts = arrays.whole(sentences["text"]).cast(pa.large_string())
    unlabelled = trees.with_labels(np.full_like(trees.node_label, UNLABELLED))
    return Forest.of(unlabelled, -1, bank.path, texts=texts, documents=numbers, token_spans=spans)
