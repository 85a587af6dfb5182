"""The weights that training starts from: new ones over a base, or those of a trained model."""

from itertools import islice
from typing import cast

import numpy as np

from sst_models.data.targets import class_mixture
from sst_models.encoder import head
from sst_models.encoder.base import Base
from sst_models.encoder.batches import Windows
from sst_models.encoder.pretrained.architecture import Architecture
from sst_models.encoder.settings import Settings
from sst_models.encoder.targets import Targets
from sst_models.encoder.word_memory import WordMemory
from sst_models.training.checkpoints import SavedModel
from sst_toolkit.scheme import Scheme

_SAMPLE_BATCHES = 4


def initial_model(
    base: Base, known: SavedModel | None, targets: Targets, windows: Windows, settings: Settings
) -> tuple[list[str], dict[str, np.ndarray], list[str]]:
    """The remembered words, the weights, and notes for the user. `known` is the model to go on from."""
    rng, classes, notes = np.random.default_rng(settings.seed), targets.scheme.classes, []
    memory = WordMemory.empty(len(classes))
    if known is None:
        weights = head.initial_classifier(settings.dim, len(classes), rng)
        weights |= head.initial_head(_sample_states(base, windows), settings.dim, rng)
        weights |= _initial_adapters(base.architecture, settings, rng)
    elif (known_scheme := cast(Scheme, known.scheme)).classes == classes:
        weights, memory = dict(known.weights), WordMemory(known.vocabulary, known.weights["words"])
    else:
        weights = {**known.weights, **head.initial_classifier(settings.dim, len(classes), rng)}
        mixture = class_mixture(known_scheme, targets.scheme)
        weights["head.classifier.weight"] += known.weights["head.classifier.weight"] @ mixture
        notes.append(f"The classes of {settings.init} are {', '.join(known_scheme.classes)}, so the classifier is new.")
    if settings.remember_words:
        memory = memory.taught(targets.spans, targets.distribution)
    else:
        memory = WordMemory.empty(len(classes))
    return list(memory.words), weights | {"words": memory.distribution}, notes


def _initial_adapters(
    architecture: Architecture, settings: Settings, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Adapters that change nothing yet. The lowest layers get none, which spares them the backward pass."""
    adapters = {}
    for index in range(round(settings.frozen_share * architecture.layers), architecture.layers):
        for name, (inputs, outputs) in architecture.matrix_shapes().items():
            down = rng.uniform(-1, 1, (inputs, settings.rank)) * inputs**-0.5
            adapters[f"layer_{index}.{name}.down"] = down.astype(np.float32)
            adapters[f"layer_{index}.{name}.up"] = np.zeros((settings.rank, outputs), np.float32)
    return adapters


def _sample_states(base: Base, windows: Windows) -> np.ndarray:
    """[pieces, 3 × width]: what the head will read, for the first few batches."""
    batches = [packed.batch for packed in islice(base.batches(windows), _SAMPLE_BATCHES)]
    return np.concatenate([np.hstack(base.read(batch, base.layers))[batch.segment.ravel() > 0] for batch in batches])
