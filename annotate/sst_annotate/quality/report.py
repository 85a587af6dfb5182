"""The quality report: agreement, slider use, disputed phrases and each worker's record."""

from typing import Any

import numpy as np
import pyarrow as pa

from sst_annotate.jobs.gold import passes
from sst_annotate.jobs.stopping import Tally, is_disputed
from sst_annotate.quality.agreement import compare_workers, interval_alpha, nominal_alpha
from sst_toolkit import arrays
from sst_toolkit.arrays import Keys, to_arrow, to_numpy
from sst_toolkit.io.files import StrPath
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.trees.phrases import parse_ids
from sst_toolkit.votes.aggregation import Judgements
from sst_toolkit.votes.pseudonyms import Workers

_CONSTANT_FROM_VOTES, _CONSTANT_SHARE, _VARIED_ITEMS = 10, 0.95, 0.2
_RANDOM_FROM_VOTES, _RANDOM_CORRELATION, _RANDOM_KAPPA = 20, 0.3, 0.15
_GOLD_FROM_ANSWERS, _GOLD_ACCURACY = 3, 0.6
_FAST_FROM_VOTES, _FAST_SECONDS = 10, 1.0


def quality_report(bank: StrPath, *, names: bool = False, top: int = 20) -> dict[str, Any]:
    """Measure a treebank's votes. The result is ready for JSON, with None for whatever cannot be said.

    Excluded workers are listed, but are left out of α, slider use and the disputes.

    Args:
        names: Add each worker's real id as `name`. Such a report must not be published.
        top: How many of the most disputed phrases to list.
    """
    bank = Treebank.open(bank)
    scheme, votes = bank.scheme, bank.table("votes")
    judgements = Judgements.from_votes(votes, excluded=bank.card.aggregation.excluded)
    tally = Tally.of(judgements, scheme)
    use = np.bincount(judgements.value, minlength=scheme.ticks + 1 if scheme.is_slider else len(scheme.classes))
    on_captions = use[list(scheme.captions)].sum() / use.sum() if scheme.is_slider and use.any() else None
    workers = _workers(bank, votes)
    if names:
        register = Workers(bank.path).names
        workers = [{"worker": row["worker"], "name": register.get(row["worker"])} | row for row in workers]
    return {
        "votes": len(judgements.value),
        "items": len(judgements.keys),
        "unnamed_votes": int(np.count_nonzero(judgements.worker < 0)),
        "gold_answers": len(votes) - votes["gold"].null_count,
        "withdrawn_votes": sum(bank.card.rows.get("withdrawn_votes", {}).values()),
        "method": bank.card.aggregation.method,
        "alpha": interval_alpha(tally) if scheme.is_slider else nominal_alpha(tally),
        "alpha_level": "interval" if scheme.is_slider else "nominal",
        "class_use": dict(zip(scheme.classes, tally.counts.sum(axis=0).tolist(), strict=True)),
        "slider_use": [
            {"position": tick, "caption": scheme.captions.get(tick), "votes": int(use[tick])}
            for tick in range(1, scheme.ticks + 1)
        ],
        "share_on_captions": _number(on_captions),
        "disputed_items": int(np.count_nonzero(is_disputed(tally, scheme))),
        "disputed": _most_disputed(bank, judgements, tally, top),
        "workers": workers,
    }


def _number(value: Any) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None


def _most_disputed(bank: Treebank, judgements: Judgements, tally: Tally, top: int) -> list[dict[str, Any]]:
    """By the standard deviation of slider votes, or the share of pairs of votes that differ; then by their number."""
    scheme, votes = bank.scheme, tally.votes
    if scheme.is_slider:
        spread = np.sqrt(np.maximum(tally.scatter, 0) / np.maximum(votes - 1, 1))
    else:
        spread = (votes**2 - (tally.counts**2).sum(axis=1)) / np.maximum(votes * (votes - 1), 1)
    disputed = np.flatnonzero(is_disputed(tally, scheme))
    items = disputed[np.lexsort((-votes[disputed], -spread[disputed].round(9)))][: max(top, 0)]
    texts = _texts(bank, np.sort(judgements.keys[items]))
    rows = []
    for item in items:
        phrase, values = f"p{judgements.keys[item]:016x}", sorted(judgements.value[judgements.item == item].tolist())
        shown = values if scheme.is_slider else [scheme.classes[value] for value in values]
        rows.append({"phrase_id": phrase, "text": texts.get(phrase), "votes": shown, "spread": float(spread[item])})
    return rows


def _texts(bank: Treebank, sorted_keys: Keys) -> dict[str, str]:
    texts: dict[str, str] = {}
    for config in ("phrases", "documents") if len(sorted_keys) else ():
        for shard in bank.shards(config, columns=["phrase_id", "text"]):
            rows = shard.filter(to_arrow(arrays.find(sorted_keys, parse_ids(shard["phrase_id"])) >= 0))
            texts.update(zip(rows["phrase_id"].to_pylist(), rows["text"].to_pylist(), strict=True))
    return texts


def _workers(bank: Treebank, votes: pa.Table) -> list[dict[str, Any]]:
    scheme, judgements = bank.scheme, Judgements.from_votes(votes)
    against = compare_workers(judgements, Tally.of(judgements, scheme), scheme)
    votes = votes.filter(votes["worker"].is_valid())
    worker = to_numpy(arrays.whole(votes["worker"]).dictionary_encode().indices)
    values, expected, seconds = (to_numpy(votes[name]) for name in ("value", "gold", "seconds"))
    is_check, is_timed = to_numpy(votes["gold"].is_valid()), to_numpy(votes["seconds"].is_valid())
    passed = passes(values, np.where(is_check, expected, 0), scheme)
    groups = np.split(np.argsort(worker, kind="stable"), np.cumsum(np.bincount(worker)))
    report = []
    for index, (name, rows) in enumerate(zip(judgements.workers, groups, strict=False)):
        checks, times = passed[rows[is_check[rows]]], seconds[rows[is_timed[rows]]]
        accuracy, pace = checks.mean() if len(checks) else np.nan, np.median(times) if len(times) else np.nan
        # Where the others gave nearly all of these items one class too, neither sameness nor guessing can be told.
        is_telling = not against.variety[index] < _VARIED_ITEMS
        is_constant = np.bincount(values[rows]).max() >= _CONSTANT_SHARE * len(rows)
        is_random = against.signal[index] < (_RANDOM_CORRELATION if scheme.is_slider else _RANDOM_KAPPA)
        flags = {
            "constant": is_telling and is_constant and len(rows) >= _CONSTANT_FROM_VOTES,
            "random": is_telling and is_random and not is_constant and against.compared[index] >= _RANDOM_FROM_VOTES,
            "fails gold": len(checks) >= _GOLD_FROM_ANSWERS and accuracy < _GOLD_ACCURACY,
            "fast": len(times) >= _FAST_FROM_VOTES and pace < _FAST_SECONDS,
        }
        report.append(
            {
                "worker": name,
                "votes": len(rows) - len(checks),
                "gold_answers": len(checks),
                "gold_accuracy": _number(accuracy),
                "agreement": _number(against.agreement[index]),
                "signal": _number(against.signal[index]),
                "bias": _number(against.bias[index]),
                "median_seconds": _number(pace),
                "flags": [flag for flag, raised in flags.items() if raised],
                "excluded": name in bank.card.aggregation.excluded,
            }
        )
    return sorted(report, key=lambda row: row["worker"])
