"""Score any kind of model on a split."""

from typing import Any

from sst_models.data.examples import Examples
from sst_models.kinds import SelfScoringModel, TextModel, TreeModel
from sst_models.scoring.metrics import node_scores, text_scores
from sst_toolkit.errors import SstError
from sst_toolkit.scheme import Scheme


def score_model(model: Any, examples: Examples, scheme: Scheme | None = None) -> dict[str, Any]:
    """Every score that the model and the examples allow: of nodes, of whole texts, or the model's own.

    Args:
        scheme: That of the examples, if it may differ from the model's. Then only polarity can be compared.
    """
    if isinstance(model, SelfScoringModel):
        return model.score(examples.trees)
    scheme = scheme or model.scheme
    same_classes = scheme.classes == model.scheme.classes
    if not (same_classes or (isinstance(model, TreeModel) and scheme.polarity and model.scheme.polarity)):
        raise SstError(
            f"the model predicts {', '.join(model.scheme.classes)}, and the treebank has {', '.join(scheme.classes)}",
            hint="Use a treebank with the model's classes, or train a model on this one.",
        )
    scores: dict[str, Any] = {"counts": {}, "confusion": {}}
    text_probabilities = None
    if isinstance(model, TreeModel):
        probabilities = model.predict(examples.trees)
        scores = node_scores(probabilities, examples.trees, scheme, model_scheme=model.scheme)
        if not (examples.has_documents and same_classes):
            return scores
        text_probabilities = examples.mean_by_text(probabilities[examples.trees.roots])
    if isinstance(model, TextModel) or text_probabilities is None:
        text_probabilities = model.predict_documents(examples)
    of_texts = text_scores(text_probabilities, examples)
    return scores | of_texts | {part: scores[part] | of_texts[part] for part in ("counts", "confusion")}
