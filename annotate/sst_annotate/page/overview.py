"""The figures on the owner's page."""

from collections import Counter
from typing import Any

import numpy as np

from sst_annotate.jobs.page_store import open_store
from sst_annotate.page.judges import all_judges
from sst_annotate.quality.tally import passes
from sst_toolkit.io.files import StrPath
from sst_toolkit.scheme import Scheme

_LATEST_VOTES = 15
_LATEST_CHARACTERS = 300
_BY_JUDGE = """
SELECT judge, count(*) AS votes, count(gold) AS gold_asked, avg(seconds) AS mean_seconds, max(changed_at) AS last_vote
FROM tickets WHERE state = 'voted' GROUP BY judge
"""
_BY_VALUE = "SELECT value, count(*) FROM tickets WHERE state = 'voted' AND gold IS NULL GROUP BY value"
_GOLD_ANSWERS = "SELECT judge, value, gold FROM tickets WHERE state = 'voted' AND gold IS NOT NULL"
_LATEST = f"""
SELECT substr(text, 1, {_LATEST_CHARACTERS}) AS text, value, name AS judge FROM tickets JOIN judges ON judge = judges.id
WHERE state = 'voted' ORDER BY serial DESC LIMIT {_LATEST_VOTES}
"""
_NO_VOTES = {"votes": 0, "gold_asked": 0, "mean_seconds": None, "last_vote": None}


def overview(bank: StrPath, scheme: Scheme) -> dict[str, Any]:
    """It has a connection of its own, so that it can run beside the judges' thread."""
    with open_store(bank) as store:
        store.execute("BEGIN")
        judges, latest = all_judges(store), [dict(row) for row in store.execute(_LATEST)]
        activity = {row["judge"]: row for row in store.execute(_BY_JUDGE)}
        values, counts = np.array(store.execute(_BY_VALUE).fetchall(), np.int64).reshape(-1, 2).T
        answerers, answers, gold = np.array(store.execute(_GOLD_ANSWERS).fetchall(), np.int64).reshape(-1, 3).T
    gold_right = Counter(answerers[passes(answers, gold, scheme)].tolist())
    return {
        "votes": int(counts.sum()),
        "classes": np.bincount(scheme.vote_classes(values), counts, len(scheme.classes)).astype(int).tolist(),
        "latest": latest,
        "judges": [
            {
                "name": judge.name,
                "path": judge.path,
                "quota": judge.quota,
                "finished": bool(judge.finished),
                "gold_right": gold_right[judge.id],
                **{field: activity.get(judge.id, _NO_VOTES)[field] for field in _NO_VOTES},
            }
            for judge in judges
        ],
    }
