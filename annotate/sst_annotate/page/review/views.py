"""One sentence as the review screen shows it: each node's label, origin and votes, and the model's view."""

from typing import Any

import numpy as np

from sst_annotate.page.review.models import Opinions
from sst_annotate.page.review.snapshot import Snapshot
from sst_toolkit import arrays
from sst_toolkit.arrays import Floats, Keys
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.phrases import format_ids, node_keys
from sst_toolkit.trees.tokenization import detokenize
from sst_toolkit.votes.pseudonyms import Workers

_MAX_PHRASE_TOKENS = 100


def sentence_view(snapshot: Snapshot, opinions: Opinions, row: int) -> dict[str, Any]:
    sentence, tree = snapshot.sentence(row), snapshot.tree(row)
    view = tree_view(snapshot, opinions, tree)
    for node, origin in zip(view["nodes"], sentence["node_origin"], strict=True):
        node["origin"] = origin
    return view | {
        "id": sentence["id"],
        "split": sentence["split"],
        "rebracketed": sentence["id"] in snapshot.rebracketed["id"].to_pylist(),
        "document": _document_view(snapshot, opinions, row),
    }


def tree_view(snapshot: Snapshot, opinions: Opinions, tree: Corpus) -> dict[str, Any]:
    """The tree need not be in the treebank. Its nodes are in post-order."""
    [tokens], keys = tree.token_lists(), node_keys(tree)
    opinions.read(tree, keys)
    columns = {
        "phrase_id": format_ids(keys).to_pylist(),
        "start": tree.node_start.tolist(),
        "end": tree.node_end.tolist(),
        "label": tree.node_label.tolist(),
        "origin": [None] * len(keys),
        "votes": _votes(snapshot, keys),
        "model": [model_view(probabilities) for probabilities in opinions.of(keys)],
    }
    nodes = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    for node in nodes:
        node["display"] = shortened(tokens[node["start"] : node["end"]])
    return {"tokens": tokens, "display": detokenize(tokens), "nodes": nodes}


def shortened(tokens: list[str]) -> str:
    return detokenize(tokens[:_MAX_PHRASE_TOKENS]) + "…" * (len(tokens) > _MAX_PHRASE_TOKENS)


def model_view(probabilities: Floats) -> dict[str, int] | None:
    if not probabilities.any():
        return None
    return {"label": int(probabilities.argmax()), "percent": round(100 * float(probabilities.max()))}


def _votes(snapshot: Snapshot, keys: Keys) -> list[list[dict[str, Any]]]:
    votes, names = snapshot.votes, Workers(snapshot.bank).names
    items = arrays.find(votes.keys, keys)
    by_item: dict[int, list[dict[str, Any]]] = {}
    for index in sorted(np.flatnonzero(np.isin(votes.item, items)), key=votes.value.__getitem__):
        worker = votes.workers[votes.worker[index]] if votes.worker[index] >= 0 else ""
        vote = {"value": int(votes.value[index]), "judge": names.get(worker, worker)}
        by_item.setdefault(int(votes.item[index]), []).append(vote)
    return [by_item.get(item, []) for item in items.tolist()]


def _document_view(snapshot: Snapshot, opinions: Opinions, row: int) -> dict[str, Any] | None:
    if (number := int(snapshot.document_of[row])) < 0:
        return None
    [document] = snapshot.documents.slice(number, 1).to_pylist()
    siblings, key = np.flatnonzero(snapshot.document_of == number), snapshot.document_keys[number : number + 1]
    return {
        **{name: document[name] for name in ("id", "phrase_id", "label", "origin", "counts")},
        "display": document["text"],
        "sentences": snapshot.rows["id"].take(arrays.to_arrow(siblings)).to_pylist(),
        "votes": _votes(snapshot, key)[0],
        "model": model_view(opinions.of(key)[0]),
    }
