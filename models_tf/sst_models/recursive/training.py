"""Epochs, validation and checkpoints around the compiled training step."""

import math
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from sst_models.data.examples import Examples, TrainingData
from sst_models.engine.cell import Cell
from sst_models.engine.schedule import Scheduler
from sst_models.recursive.initial import initial_model, saved_weights
from sst_models.recursive.model import RecursiveModel
from sst_models.recursive.settings import Settings
from sst_models.recursive.targets import Targets, make_targets
from sst_models.recursive.trainer import Trainer
from sst_models.recursive.vocabulary import UNKNOWN, Vocabulary, by_node, distinct_words
from sst_models.scoring.evaluation import score_model
from sst_models.training.checkpoints import SavedModel, has_model, read_model, save_model
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Progress

# With fewer, an early epoch often wins by luck.
MIN_VALIDATION_TEXTS = 30
_SCORES = ("fine_root", "fine_all", "binary_root", "binary_all", "accuracy", "kl")


def train_cell(
    kind: str,
    cell_type: type[Cell],
    data: TrainingData,
    folder: Path,
    settings: Settings,
    *,
    resume: bool,
    progress: Progress,
) -> dict[str, Any]:
    """Train, keeping in `folder` the best epoch's averaged weights and the state to go on from."""
    cell = cell_type(settings.dim, settings.word_dim or settings.dim)
    targets = make_targets(data.train, data.scheme, settings)
    epochs = Epochs(targets, settings, width=cell.step_width)
    notes = targets.notes + _validation_notes(data.validation)
    if resume and has_model(folder) and (earlier := read_model(folder, resume=True)).resume_state:
        saved = replace(earlier, settings=asdict(settings), weights=saved_weights(cell, earlier, folder))
    else:
        progress("Preparing the word vectors", 0, None)
        words, weights, vector_notes = initial_model(cell, epochs.words, len(targets.scheme.classes), settings)
        notes += vector_notes
        saved = SavedModel(
            kind=kind,
            settings=asdict(settings),
            scheme=targets.scheme,
            data_hash=data.fingerprint,
            weights=weights,
            vocabulary=words,
            details={"cell": cell_type.__name__, "best_epoch": 0, "history": []},
        )
    trainer = Trainer(cell, saved.weights, settings)
    if saved.resume_state:
        trainer.restore(saved.resume_state)
    model = RecursiveModel(
        cell,
        saved.weights,
        vocabulary=Vocabulary(saved.vocabulary),
        scheme=targets.scheme,
        settings=settings,
        data_hash=data.fingerprint,
    )

    history, best_epoch, best_weights = list(saved.details["history"]), saved.details["best_epoch"], saved.weights
    next_save = 0.0
    if len(history) >= epochs.count:
        notes.append(f"The model already has {len(history):,} epochs; give a higher --epochs to train on.")
    for epoch in range(len(history) + 1, epochs.count + 1):
        loss = epochs.run(trainer, epoch, progress, status=_status(history))
        model.weights = trainer.averaged_weights()
        if not (math.isfinite(loss) and all(np.isfinite(value).all() for value in model.weights.values())):
            raise SstError(
                f"the loss or a weight stopped being finite in epoch {epoch}",
                hint="Lower learning_rate or word_learning_rate with --set. What was saved before is unchanged.",
            )
        scores = score_model(model, data.validation, data.scheme) if data.validation else {}
        history.append({"epoch": epoch, "loss": loss} | {k: scores[k] for k in _SCORES if scores.get(k) is not None})
        if not (best_epoch and _can_choose(data.validation)) or _merit(history[-1]) >= _merit(history[best_epoch - 1]):
            best_epoch, best_weights = epoch, model.weights
        if (started := time.monotonic()) >= next_save or epoch == epochs.count:
            details = {**saved.details, "best_epoch": best_epoch, "history": history}
            save_model(folder, replace(saved, weights=best_weights, details=details, resume_state=trainer.state()))
            # Where epochs are short, saving after each would take longer than the training.
            next_save = started + 10 * (time.monotonic() - started)
    return {
        "trees": len(targets.trees),
        "words": len(saved.vocabulary),
        "epochs": len(history),
        "best_epoch": best_epoch,
        "validation": {name: value for name, value in history[best_epoch - 1].items() if name in _SCORES},
        "history": history,
        "notes": notes,
    }


class Epochs:
    """The passes over the training trees. Each depends on the seed and its number alone, so resuming is exact."""

    def __init__(self, targets: Targets, settings: Settings, *, width: int) -> None:
        self._targets, self._settings = targets, settings
        self._scheduler = Scheduler(targets.trees, capacity=settings.batch_tokens, width=width)
        self.words, token_word = distinct_words(targets.trees, lowercase=settings.lowercase)
        self._token_row = token_word + 1
        self._hide_token = settings.word_dropout / (settings.word_dropout + np.bincount(token_word)[token_word])
        batches = math.ceil(len(token_word) / settings.batch_tokens)
        self.count = settings.epochs or max(settings.min_epochs, math.ceil(settings.min_updates / batches))

    def run(self, trainer: Trainer, epoch: int, progress: Progress, *, status: str = "") -> float:
        """Train for one epoch and give the mean loss of a batch, stopping early if that is not finite."""
        trees = self._targets.trees
        rng = np.random.default_rng([self._settings.seed, epoch])
        schedules = self._scheduler.schedule(rng.permutation(len(trees)))
        hidden = rng.random(len(self._token_row)) < self._hide_token
        node_word = by_node(trees, np.where(hidden, UNKNOWN, self._token_row))
        what, done, total, loss = f"Epoch {epoch} of {self.count}{status}", 0, sum(map(len, schedules)), 0.0
        progress(what, done, total)
        for schedule in schedules:
            for count, summed_loss in trainer.fit(schedule, node_word, self._targets.node_target):
                done, loss = done + count, loss + summed_loss
                if not math.isfinite(loss):
                    return loss
                progress(what, done, total)
        return loss / total


def _can_choose(validation: Examples | None) -> bool:
    return validation is not None and int(np.sum(validation.text_label >= 0)) >= MIN_VALIDATION_TEXTS


def _validation_notes(validation: Examples | None) -> list[str]:
    if _can_choose(validation):
        return []
    lack = "There is no validation split"
    if validation is not None:
        lack = f"The validation split has fewer than {MIN_VALIDATION_TEXTS} labelled texts"
    return [f"{lack} to choose an epoch by, so the last one is kept."]


def _merit(scores: dict[str, float]) -> float:
    """The sum of all the accuracies, which is steadier than any one of them."""
    return sum(value for name, value in scores.items() if name in _SCORES and name != "kl")


def _status(history: list[dict[str, float]]) -> str:
    name = next((name for name in ("accuracy", *_SCORES) if history and name in history[-1]), None)
    return f" (validation {name} {history[-1][name]:.3f})" if name else ""
