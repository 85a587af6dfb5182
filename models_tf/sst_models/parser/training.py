"""Train a parser on a treebank's brackets; its sentiment labels play no part."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from sst_models.data.examples import TrainingData
from sst_models.parser.batches import Batches
from sst_models.parser.features import choose_features
from sst_models.parser.model import SpanParser
from sst_models.parser.settings import LONGEST_PIECE, Settings
from sst_models.training.checkpoints import SavedModel, has_model, read_model, save_model
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Progress, silent
from sst_toolkit.trees.corpus import Corpus

_WARM_UP = 0.03


def train(
    data: TrainingData, folder: Path, settings: Settings, *, resume: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    """Save after every epoch, keeping the weights with the best validation F1, or the last if there is none."""
    # Imported here so that parsing, which needs no TensorFlow, does not wait for it.
    from sst_models.parser.learner import Learner
    from sst_models.parser.network import TRAINING_ONLY, initial_weights

    trees = _teachable(data.train.trees)
    if resume and has_model(folder):
        saved = replace(read_model(folder, resume=True), settings=asdict(settings))
        if not saved.resume_state:
            raise SstError("this parser has no training state", path=folder, hint="Train a new one without --resume.")
    else:
        features = choose_features(trees.token_lists(), limit=settings.max_features)
        saved = SavedModel(
            kind="parser",
            settings=asdict(settings),
            scheme=None,
            data_hash=data.fingerprint,
            weights={},
            vocabulary=features,
            details={"history": []},
            resume_state=initial_weights(settings, len(features), np.random.default_rng(settings.seed)),
        )

    learner = Learner(saved.resume_state, settings)
    batches = Batches(trees, saved.vocabulary, settings)
    steps = settings.epochs * len(batches)
    for epoch in range(len(saved.details["history"]) + 1, settings.epochs + 1):
        loss = 0.0
        for step, batch in enumerate(batches.shuffled(epoch), start=(epoch - 1) * len(batches) + 1):
            rate = settings.learning_rate * min(step / steps / _WARM_UP, (steps + 1 - step) / steps / (1 - _WARM_UP))
            loss += float(learner.step(batch, step, rate))
            if not math.isfinite(loss):
                raise SstError(f"the loss is not finite in epoch {epoch}", hint="Lower learning_rate and train again.")
            progress("Training the parser", step, steps)
        weights = {name: w.astype(np.float16) for name, w in learner.weights().items() if name not in TRAINING_ONLY}
        latest = replace(saved, weights=weights, resume_state=learner.state())
        saved = _checkpoint(saved, latest, data, loss / len(trees.tokens))
        save_model(folder, saved)
    return _summary(saved, data, trees)


def _teachable(trees: Corpus) -> Corpus:
    kept = np.flatnonzero((trees.tree_length > 2) & (trees.tree_length <= LONGEST_PIECE))
    if not len(kept):
        cause = f"the train split has no tree of 3 to {LONGEST_PIECE} tokens"
        raise SstError(cause, hint="Build the treebank from parsed sentences.")
    return trees.take(kept)


def _checkpoint(best: SavedModel, latest: SavedModel, data: TrainingData, loss: float) -> SavedModel:
    """The latest training state, with the weights of whichever model parses the validation split better."""
    f1 = None if data.validation is None else SpanParser(latest).score(data.validation.trees)["bracket_f1"]
    epoch = len(best.details["history"]) + 1
    history = [*best.details["history"], {"epoch": epoch, "loss": loss, "bracket_f1": f1}]
    if f1 is not None and f1 < best.details.get("validation_f1", 0):
        return replace(latest, weights=best.weights, details={**best.details, "history": history})
    return replace(latest, details={"best_epoch": epoch, "validation_f1": f1, "history": history})


def _summary(saved: SavedModel, data: TrainingData, trees: Corpus) -> dict[str, Any]:
    lengths = data.train.trees.tree_length
    left_out = {
        "with under 3 tokens, which have only one tree": int((lengths < 3).sum()),
        f"with over {LONGEST_PIECE} tokens": int((lengths > LONGEST_PIECE).sum()),
    }
    notes = [f"Left out {count:,} training sentences {reason}." for reason, count in left_out.items() if count]
    if saved.details["validation_f1"] is None:
        notes.append("There are no validation brackets to choose an epoch by, so the last was kept.")
    parameters = sum(array.size for array in saved.weights.values())
    return {"trees": len(trees), "parameters": parameters, **saved.details, "notes": notes}
