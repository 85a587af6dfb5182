"""Starting a cell from a trained one, with new words and, where the classes differ, a new classifier."""

from typing import cast

import numpy as np

from sst_models.data.targets import class_mixture
from sst_models.engine.cell import Cell
from sst_models.recursive.initial import saved_weights
from sst_models.recursive.settings import Settings
from sst_models.recursive.vocabulary import Vocabulary
from sst_models.training.checkpoints import locate, read_model
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme


def transferred_model(
    cell: Cell, training_words: list[str], scheme: Scheme, settings: Settings
) -> tuple[list[str], dict[str, np.ndarray], list[str]]:
    """As `initial_model`, from the model `settings.init`. It keeps all its words, so that nothing known is lost."""
    if settings.vectors:
        raise SstError("a model that starts from another has that one's word vectors", hint="Leave --vectors out.")
    folder = locate(cast(str, settings.init))
    known = read_model(folder)
    weights = {name: value.astype(np.float32) for name, value in saved_weights(cell, known, folder).items()}
    words = list(dict.fromkeys([*training_words, *known.vocabulary]))
    # A new word starts as the model would have read it: as its relatives, or else as unknown.
    table = weights["words"]
    weights["words"] = np.vstack([table[:1], Vocabulary(known.vocabulary).vectors(words, table)])
    notes = [f"Started from {settings.init}, with {len(words) - len(known.vocabulary):,} new words."]

    known_scheme = cast(Scheme, known.scheme)
    if known_scheme.classes != scheme.classes:
        mixture = class_mixture(known_scheme, scheme)
        weights["classifier_W"] = weights["classifier_W"] @ mixture
        weights["classifier_b"] = np.zeros(len(scheme.classes), np.float32)
        notes.append(f"Its classes are {', '.join(known_scheme.classes)}, so the classifier is new.")
    return words, weights, notes
