"""The kinds of model, and what each must offer to be trained, loaded and scored by the common functions."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from sst_models.data.examples import Examples
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Progress, silent
from sst_toolkit.scheme import Scheme
from sst_toolkit.trees.corpus import Corpus

# The kind of a model whose cell is a user's own class.
CUSTOM = "custom"
# A built-in cell is one entry here: its kind, which also names its module in `cells`, and its class.
CELL_CLASSES = {"rnn": "RNN", "mvrnn": "MVRNN", "rntn": "RNTN", "treelstm": "TreeLSTM"}
# Imported on first use, because most of them bring TensorFlow or scikit-learn with them.
KIND_MODULES = {
    **dict.fromkeys(CELL_CLASSES, "sst_models.recursive.kind"),
    "rae": "sst_models.autoencoder",
    "parser": "sst_models.parser",
    "encoder": "sst_models.encoder",
    **dict.fromkeys(["nb", "binb", "svm", "vecavg"], "sst_models.baselines"),
    **dict.fromkeys(
        ["random", "most-frequent", "mean-distribution", "bow", "tfidf-svm", "wordvec"], "sst_models.baselines"
    ),
}


@runtime_checkable
class TreeModel(Protocol):
    """Labels every node. Its prediction for a whole text is the mean over the roots of the text's sentences."""

    @property
    def scheme(self) -> Scheme: ...

    def predict(self, corpus: Corpus) -> np.ndarray:
        """Class probabilities, float32 [nodes, classes], in the corpus's node order."""


@runtime_checkable
class TextModel(Protocol):
    """Labels whole texts. A model may be a `TreeModel` too."""

    @property
    def scheme(self) -> Scheme: ...

    def predict_documents(self, examples: Examples) -> np.ndarray:
        """Class probabilities, float32 [texts, classes]."""


@runtime_checkable
class SlowModel(Protocol):
    """Takes long enough to report its progress, as the encoder does, and reads nodes and documents in one pass."""

    @property
    def scheme(self) -> Scheme: ...

    def predict(self, corpus: Corpus, *, progress: Progress = silent) -> np.ndarray: ...

    def predict_nodes_and_documents(
        self, examples: Examples, *, progress: Progress = silent
    ) -> tuple[np.ndarray, np.ndarray]: ...


@runtime_checkable
class SelfScoringModel(Protocol):
    """Predicts something other than sentiment, as the parser does, and so brings its own measures."""

    def score(self, corpus: Corpus) -> dict[str, Any]:
        """Named figures, ready for JSON, against the gold trees."""


Model = TreeModel | TextModel | SelfScoringModel


def predict_examples(
    model: Any, examples: Examples, progress: Progress = silent
) -> tuple[np.ndarray | None, np.ndarray]:
    """Class probabilities of the nodes, if the model labels those, and of the texts, for `evaluate` and `predict`."""
    if not isinstance(model, TreeModel):
        return None, model.predict_documents(examples)
    if not isinstance(model, SlowModel):
        of_nodes = model.predict(examples.trees)
    elif examples.has_documents:
        return model.predict_nodes_and_documents(examples, progress=progress)
    else:
        of_nodes = model.predict(examples.trees, progress=progress)
    if examples.has_documents and isinstance(model, TextModel):
        return of_nodes, model.predict_documents(examples)
    return of_nodes, examples.mean_by_text(of_nodes[examples.trees.roots])


@dataclass(frozen=True)
class Kind:
    """How one kind of model is made.

    A module in `KIND_MODULES` either holds these names itself (the last three are optional), or holds
    `KINDS: dict[str, Kind]` when it serves several kinds.

    Attributes:
        Settings: A subclass of `BaseSettings` whose fields are bool, int, float or str, or None.
        train: `train(data: TrainingData, folder: Path, settings, *, resume: bool, progress: Progress)` saves the
            model with `folder.save_model` and returns a summary ready for JSON. The summary's optional `notes`
            are sentences for the user. The caller has checked and locked the folder; on `resume` it has also
            checked that a model saved there has this kind, data and settings (but for `epochs`).
        load: `load(folder: Path)` gives a `TreeModel`, `TextModel` or `SelfScoringModel`.
        PRESETS: Named instances of `Settings`.
        ARCHITECTURE: The settings that `--init MODEL` takes from that model. A kind that can start from a trained
            model has the setting `init`, and finds the folder with `checkpoints.locate(settings.init)`.
        FINE_TUNING: Defaults that differ when training starts from a trained model.
    """

    Settings: type
    train: Callable[..., dict[str, Any]]
    load: Callable[[Path], Model]
    PRESETS: Mapping[str, Any] = field(default_factory=dict)
    ARCHITECTURE: tuple[str, ...] = ()
    FINE_TUNING: Mapping[str, Any] = field(default_factory=dict)


def find_kind(name: str) -> Kind:
    if name not in KIND_MODULES:
        raise SstError(f"there is no kind of model called {name!r}", hint=f"Choose from: {', '.join(KIND_MODULES)}.")
    module = importlib.import_module(KIND_MODULES[name])
    if hasattr(module, "KINDS"):
        kind: Kind = module.KINDS[name]
        return kind
    return Kind(**{part.name: getattr(module, part.name) for part in fields(Kind) if hasattr(module, part.name)})
