"""What the baselines' training shares: the labelled texts, and saving."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np

from sst_models.baselines.settings import Settings
from sst_models.data.examples import Examples, TrainingData
from sst_models.training.checkpoints import SavedModel, save_model
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme

NO_LABELS_HINT = "Import votes with `sst job import`, or build the treebank from labelled data."


def labelled_texts(examples: Examples) -> Examples:
    if not (examples.text_label >= 0).any():
        raise SstError("the train split has no labelled text", hint=NO_LABELS_HINT)
    return examples.select_texts(examples.text_label >= 0)


def save_baseline(
    kind: str,
    data: TrainingData,
    folder: Path,
    settings: Settings,
    weights: Mapping[str, np.ndarray],
    vocabulary: Sequence[str] = (),
    **details: Any,
) -> None:
    model = SavedModel(
        kind=kind,
        settings=asdict(settings),
        scheme=data.scheme,
        data_hash=data.fingerprint,
        language=data.language,
        vote_ids=data.vote_ids,
        weights=weights,
        vocabulary=vocabulary,
        details=details,
    )
    save_model(folder, model)


def scheme_of(saved: SavedModel) -> Scheme:
    """Only a parser is saved without one."""
    return cast(Scheme, saved.scheme)
