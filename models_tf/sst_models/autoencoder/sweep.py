"""The paper's Figure 5: how the weight of reconstruction bears on held-out accuracy."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from sst_models.autoencoder.settings import Settings
from sst_models.autoencoder.training import AutoencoderLearner, untrained
from sst_models.data.training_data import read_training_data
from sst_models.training.cross_validation import choose_folds
from sst_models.training.loop import fit
from sst_models.training.run_log import prefixed
from sst_toolkit import Treebank
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent

ALPHAS = (0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_FOLDS = 10


def alpha_sweep(
    data: Treebank | StrPath,
    *,
    settings: Settings | None = None,
    alphas: Sequence[float] = ALPHAS,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train one model for each α and score it on the validation split, or else on a tenth of the train split.

    The same texts choose each model's epoch and penalty, so the figures are for comparing with one another.
    """
    bank, settings = Treebank.open(data), settings or Settings()
    variants = [replace(settings, alpha=float(alpha)) for alpha in alphas]
    training_data, split = read_training_data(bank), "validation"
    if training_data.validation is None:
        texts, split = training_data.train, "a held-out tenth of train"
        held_out = choose_folds(texts, _FOLDS)[0] == 0
        training_data = replace(
            training_data, train=texts.select_texts(~held_out), validation=texts.select_texts(held_out)
        )
    if not all(part and (part.text_label >= 0).any() for part in (training_data.train, training_data.validation)):
        raise SstError("the sweep needs labelled texts to train and to score on", path=bank.path, hint="Add labels.")
    rows = []
    for variant in variants:
        start, step = untrained(training_data, variant), prefixed(f"α = {variant.alpha:g}", progress)
        trained = fit(AutoencoderLearner(start, training_data, step), start, None, step)
        rows.append({"alpha": variant.alpha, **trained.details["validation"]})
    return {"analysis": "alpha", "split": split, "alphas": rows, "settings": asdict(settings)}
