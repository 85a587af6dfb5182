"""Choosing a sentiment model's best epoch on the validation split."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sst_models.data.examples import Examples, TrainingData
from sst_models.scoring.evaluation import score_model
from sst_models.training.checkpoints import SavedModel

# With fewer, an early epoch often wins by luck.
MIN_VALIDATION_TEXTS = 30
_ACCURACIES = ("fine_root", "fine_all", "binary_root", "binary_all", "accuracy")
_SCORES = (*_ACCURACIES, "kl", "macro_f1")


def validation_scores(model: Any, data: TrainingData) -> dict[str, float]:
    scores = score_model(model, data.validation, data.scheme) if data.validation else {}
    return {name: scores[name] for name in _SCORES if scores.get(name) is not None}


def merit(scores: Mapping[str, Any], data: TrainingData, *, balance: bool = False) -> float:
    """The sum of the accuracies, which is steadier than any one; with `balance`, macro-F1, as rare classes count."""
    if not _can_choose(data.validation):
        return 0.0
    if balance and "macro_f1" in scores:
        return float(scores["macro_f1"])
    return float(sum(scores.get(name, 0) for name in _ACCURACIES))


def summarize(start: SavedModel, trained: SavedModel, data: TrainingData) -> dict[str, Any]:
    """The part of a training summary that tells of epochs and validation, with `notes`."""
    history, best_epoch, notes = trained.details["history"], trained.details["best_epoch"], []
    if not _can_choose(data.validation):
        lack = "There is no validation split"
        if data.validation is not None:
            lack = f"The validation split has fewer than {MIN_VALIDATION_TEXTS} labelled texts"
        notes.append(f"{lack} to choose an epoch by, so the last one is kept.")
    if len(history) == len(start.details.get("history", [])):
        notes.append(f"The model already has {len(history):,} epochs; give a higher --epochs to train on.")
    return {
        "epochs": len(history),
        "best_epoch": best_epoch,
        "validation": {name: value for name, value in history[best_epoch - 1].items() if name in _SCORES},
        "history": history,
        "notes": notes,
    }


def _can_choose(validation: Examples | None) -> bool:
    return validation is not None and int(np.sum(validation.text_label >= 0)) >= MIN_VALIDATION_TEXTS
