"""Statistics and checks of a treebank."""

from collections import Counter
from itertools import combinations
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, to_numpy
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.schema import LABELLED_CONFIGS, SCHEMAS, Origin
from sst_toolkit.trees.corpus import UNLABELLED
from sst_toolkit.trees.phrases import distinct, index_phrases, parse_ids, text_keys

_LENGTH_BANDS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 21, 31)
_EXAMPLES = 10


class VoteCounts(TypedDict):
    """`count` has the answers to gold checks in it, and `items` and `in_no_tree` have not."""

    count: int
    items: int
    workers: int
    excluded_workers: list[str]
    gold_answers: int
    in_no_tree: int
    withdrawn: int


class Inspection(TypedDict):
    """`origins` counts the labels of `nodes`, `phrases` and `documents` by where they came from."""

    id: str
    format_version: int
    language: str
    classes: list[str]
    method: str
    model: str | None
    fingerprint: str
    rows: dict[str, dict[str, int]]
    splits: dict[str, dict[str, int]]
    sentences: int
    nodes: int
    unlabelled_nodes: int
    distinct_phrases: int
    labels_by_length: list[dict[str, Any]]
    origins: dict[str, dict[str, int]]
    conflicts: dict[str, Any]
    overlap: list[dict[str, Any]]
    votes: VoteCounts
    documents: dict[str, Any] | None
    dropped: dict[str, int]


def inspect_treebank(bank: StrPath, *, progress: Progress = silent) -> Inspection:
    """What `sst inspect --json` prints. Every shard is read, and so checked against its hash."""
    treebank = Treebank.open(bank)
    card = treebank.card
    for config in SCHEMAS.keys() - {*LABELLED_CONFIGS, "votes"}:
        treebank.table(config, columns=SCHEMAS[config].names[:1])
    nodes = {split: _node_counts(treebank, split, progress) for split in treebank.splits}
    progress("Comparing phrases", 0, None)
    phrases = _Phrases(treebank)
    by_length = sum(nodes.values())
    splits = {
        split: {
            "sentences": card.rows["sentences"][split],
            "tokens": int(counts[0].sum()),
            "nodes": int(counts.sum()),
            "unlabelled_nodes": int(counts[:, UNLABELLED].sum()),
            "phrases": card.rows["phrases"][split],
        }
        for split, counts in nodes.items()
    }
    return {
        "id": card.id,
        "format_version": card.version,
        "language": card.language,
        "classes": list(card.scheme.classes),
        "method": card.aggregation.method,
        "model": card.aggregation.model,
        "fingerprint": treebank.fingerprint,
        "rows": card.rows,
        "splits": splits,
        "sentences": sum(sizes["sentences"] for sizes in splits.values()),
        "nodes": sum(sizes["nodes"] for sizes in splits.values()),
        "unlabelled_nodes": sum(sizes["unlabelled_nodes"] for sizes in splits.values()),
        "distinct_phrases": len(phrases.distinct),
        "labels_by_length": [
            {"length": _band_name(band), "counts": counts[:-1].tolist(), "unlabelled": int(counts[UNLABELLED])}
            for band, counts in enumerate(np.asarray(by_length))
            if counts.any()
        ],
        "origins": {
            "nodes": _origins(treebank, "sentences", "node_origin"),
            "phrases": _origins(treebank, "phrases", "origin"),
            "documents": _origins(treebank, "documents", "origin"),
        },
        "conflicts": phrases.conflicts(),
        "overlap": _overlap(treebank, phrases),
        "votes": _votes(treebank, phrases.distinct),
        "documents": _documents(treebank),
        "dropped": card.notes,
    }


def _band_name(band: int) -> str:
    low = _LENGTH_BANDS[band]
    if band == len(_LENGTH_BANDS) - 1:
        return f"{low}+"
    high = _LENGTH_BANDS[band + 1] - 1
    return str(low) if low == high else f"{low}-{high}"


def _node_counts(bank: Treebank, split: str, progress: Progress) -> NDArray[np.int64]:
    """Nodes by length band and label, the unlabelled ones last."""
    width = len(bank.scheme.classes) + 1
    counts = np.zeros(len(_LENGTH_BANDS) * width, np.int64)
    done = 0
    for shard in bank.shards("sentences", split, ["node_start", "node_end", "node_label"]):
        bands = np.searchsorted(_LENGTH_BANDS, to_numpy(shard["node_end"]) - to_numpy(shard["node_start"]), "right") - 1
        counts += np.bincount(bands * width + to_numpy(shard["node_label"]) % width, minlength=len(counts))
        progress(f"Counting the nodes of {split}", done := done + len(shard), bank.card.rows["sentences"][split])
    return counts.reshape(-1, width)


def _origins(bank: Treebank, config: str, column: str) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for shard in bank.shards(config, columns=[column]):
        origins = pc.list_flatten(shard[column]) if config == "sentences" else shard[column]
        counts.update({row["values"]: row["counts"] for row in origins.value_counts().to_pylist()})
    return {name: counts[name] for name in (origin.name.lower() for origin in reversed(Origin) if origin)}


class _Phrases:
    def __init__(self, bank: Treebank) -> None:
        self._bank = bank
        self.by_split: dict[str, Keys] = {}
        labels, conflicts = [], []
        for split in bank.splits:
            keys = []
            for shard in bank.shards("phrases", split, ["phrase_id", "source_label", "conflict"]):
                keys.append(parse_ids(shard["phrase_id"]))
                labels.append(to_numpy(shard["source_label"]))
                conflicts.append(keys[-1][to_numpy(shard["conflict"])])
            self.by_split[split] = np.concatenate(keys)
        all_keys = np.concatenate(list(self.by_split.values()))
        across_splits = index_phrases(all_keys, np.concatenate(labels))
        self.distinct = np.sort(all_keys[across_splits.first_node])
        self._conflicts = distinct(
            np.concatenate([*conflicts, all_keys[across_splits.first_node[across_splits.conflict]]])
        )

    def conflicts(self) -> dict[str, Any]:
        """Phrases to which the source gave different labels, within a split or across splits."""
        examples: dict[str, None] = {}
        for shard in self._bank.shards("phrases", None, ["phrase_id", "text"]) if len(self._conflicts) else ():
            rows = np.flatnonzero(arrays.find(self._conflicts, parse_ids(shard["phrase_id"])) >= 0)[:_EXAMPLES]
            examples |= dict.fromkeys(shard["text"].take(arrays.to_arrow(rows)).to_pylist())
            if len(examples) >= _EXAMPLES:
                break
        return {"count": len(self._conflicts), "examples": list(examples)[:_EXAMPLES]}


def _overlap(bank: Treebank, phrases: _Phrases) -> list[dict[str, Any]]:
    """The distinct sentences, phrases and documents that each pair of splits has in common."""
    keys = {
        "sentences": {split: _text_keys(bank, "sentences", split) for split in bank.splits},
        "phrases": phrases.by_split,
        "documents": {split: _text_keys(bank, "documents", split) for split in bank.splits},
    }
    return [
        {
            "splits": [one, other],
            **{
                unit: int(np.count_nonzero(arrays.isin(distinct(sets[other]), sets[one])))
                for unit, sets in keys.items()
            },
        }
        for one, other in combinations(bank.splits, 2)
    ]


def _text_keys(bank: Treebank, config: str, split: str) -> Keys:
    shards = (text_keys(shard["text"].to_pylist()) for shard in bank.shards(config, split, ["text"]))
    return np.concatenate([np.empty(0, np.uint64), *shards])


def _votes(bank: Treebank, phrases: Keys) -> VoteCounts:
    votes = bank.table("votes", columns=["phrase_id", "worker", "gold"])
    keys = parse_ids(votes["phrase_id"].filter(votes["gold"].is_null()))
    documents = parse_ids(bank.table("documents", columns=["phrase_id"])[0])
    unattached = (arrays.find(phrases, keys) < 0) & ~arrays.isin(keys, documents)
    return {
        "count": len(votes),
        "items": len(distinct(keys)),
        "workers": len(votes["worker"].unique().drop_null()),
        "excluded_workers": list(bank.card.aggregation.excluded),
        "gold_answers": len(votes) - len(keys),
        "in_no_tree": int(np.count_nonzero(unattached)),
        "withdrawn": sum(bank.card.rows.get("withdrawn_votes", {}).values()),
    }


def _documents(bank: Treebank) -> dict[str, Any] | None:
    """The statistics of Table 1 in Socher et al. 2011. The distribution is over all votes, or else over the labels."""
    documents: pa.Table = bank.table("documents", columns=["label", "counts", "n_tokens"])
    if not len(documents):
        return None
    classes = len(bank.scheme.classes)
    labels = to_numpy(documents["label"])
    label_counts = np.bincount(labels[labels != UNLABELLED], minlength=classes)
    vote_counts = to_numpy(documents["counts"]).reshape(-1, classes).sum(axis=0)
    counts = vote_counts if vote_counts.any() else label_counts
    return {
        "classes": classes,
        "instances": len(documents),
        "unlabelled": int(np.count_nonzero(labels == UNLABELLED)),
        "distribution": (counts / max(counts.sum(), 1)).tolist(),
        "average_words": float(to_numpy(documents["n_tokens"]).mean()),
        "votes": int(vote_counts.sum()),
        "label_counts": label_counts.tolist(),
    }
