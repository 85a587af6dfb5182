"""Train the autoencoder epoch by epoch."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sst_models.autoencoder.classifier import fit_classifier, labelled, trained_head
from sst_models.autoencoder.model import Autoencoder
from sst_models.autoencoder.objective import Objective
from sst_models.autoencoder.optimizers import OPTIMIZERS, WEIGHTS, State
from sst_models.autoencoder.settings import Settings
from sst_models.autoencoder.words import WordRows, initial_table
from sst_models.data.examples import TrainingData
from sst_models.training.checkpoints import SavedModel, has_model, read_model, save_model
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Progress, silent


def train(
    data: TrainingData, folder: Path, settings: Settings, *, resume: bool = False, progress: Progress = silent
) -> dict[str, Any]:
    """Save after every epoch, keeping the weights with the lowest validation KL, or the last if there is none."""
    earlier = read_model(folder, resume=True) if resume and has_model(folder) else None
    if earlier and not earlier.resume_state:
        raise SstError("this model has no training state", path=folder, hint="Train a new one without --resume.")
    details = earlier.details if earlier else {}
    for saved in checkpoints(data, settings, earlier=earlier, progress=progress):
        save_model(folder, saved)
        details = saved.details
    unlabelled = int((data.train.text_label < 0).sum())
    return {"texts": data.train.n_texts, "unlabelled_texts": unlabelled, **details}


def checkpoints(
    data: TrainingData, settings: Settings, *, earlier: SavedModel | None = None, progress: Progress = silent
) -> Iterator[SavedModel]:
    """Yield, after each epoch, the best model so far with the state from which training goes on."""
    saved = replace(earlier, settings=asdict(settings)) if earlier else _untrained(data, settings)
    state = {name: array.copy() for name, array in saved.resume_state.items()}
    rows = WordRows(saved.vocabulary, prefixes=settings.prefixes)
    objective = Objective(data.train, rows, settings)
    model_of = partial(Autoencoder, data.scheme, settings, rows)
    is_validated = labelled(data.validation) is not None
    for epoch in range(len(saved.details["history"]) + 1, settings.epochs + 1):
        tick = partial(progress, f"Epoch {epoch} of {settings.epochs}")
        with np.errstate(all="ignore"):
            loss = OPTIMIZERS[settings.optimizer](objective, state, settings, _random(settings, epoch), tick)
        if not (math.isfinite(loss) and all(np.isfinite(state[name]).all() for name in WEIGHTS)):
            raise SstError(f"the loss is not finite in epoch {epoch}", hint="Lower the learning rates and train again.")
        snapshot = {name: array.copy() for name, array in state.items()}
        weights = {name: snapshot[name] for name in WEIGHTS}
        classifier = trained_head(weights, settings)
        fitted: dict[str, Any] = {}
        if is_validated or epoch == settings.epochs:
            classifier, fitted = fit_classifier(model_of(weights), data, progress)
        history = [*saved.details["history"], {"epoch": epoch, "loss": loss, **fitted.get("validation", {})}]
        if min(reversed(history), key=lambda entry: entry.get("kl", 0))["epoch"] == epoch:
            saved = replace(saved, weights=weights | classifier.to_arrays(), details={"best_epoch": epoch, **fitted})
        saved = replace(saved, details={**saved.details, "history": history}, resume_state=snapshot)
        yield saved


def _random(settings: Settings, epoch: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, epoch])


def _untrained(data: TrainingData, settings: Settings) -> SavedModel:
    rng, dim, n_classes = _random(settings, 0), settings.dim, len(data.scheme.classes)
    names, words = initial_table(data.train.trees, settings, rng)

    def noise(*shape: int) -> np.ndarray:
        return rng.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape))

    # On pretrained vectors, a large random softmax would give scores that the words must first learn to cancel.
    label_scale = 0.1 if settings.vectors else 1.0
    layers = {
        # A parent starts near the mean of its children, so that words reach the root of a deep tree.
        "encoder": np.vstack([np.eye(dim)] * 2) / 2 + 0.1 * noise(2 * dim, dim),
        # Two unknown words would otherwise have a parent of length zero, which has no direction.
        "encoder_bias": 0.05 * noise(dim),
        "decoder": 0.1 * noise(dim, 2 * dim),
        "decoder_bias": np.zeros(2 * dim),
        "label": label_scale * noise(dim, n_classes),
        "label_bias": np.zeros(n_classes),
        "sentence": label_scale * noise(dim, n_classes),
        "sentence_bias": np.zeros(n_classes),
    }
    state: State = {name: array.astype(np.float32) for name, array in layers.items()} | {"words": words}
    return SavedModel(
        kind="rae",
        settings=asdict(settings),
        scheme=data.scheme,
        data_hash=data.fingerprint,
        weights={},
        vocabulary=names,
        details={"history": []},
        resume_state=state,
    )
