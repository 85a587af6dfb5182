"""Models of sentiment and syntax. TensorFlow is imported only when a model needs it."""

from typing import TYPE_CHECKING

from sst_toolkit.lazy import lazy_attributes

if TYPE_CHECKING:
    from sst_models.analysis.api import analyze
    from sst_models.api import evaluate, train
    from sst_models.engine.cell import Cell
    from sst_models.labelling.api import phrase_model
    from sst_models.loading import load_model
    from sst_models.parser import load_parser
    from sst_models.prediction.api import predict
    from sst_models.reproduction import reproduce

__all__ = ["Cell", "analyze", "evaluate", "load_model", "load_parser", "phrase_model", "predict", "reproduce", "train"]

if not TYPE_CHECKING:
    __getattr__ = lazy_attributes(
        __name__,
        {
            "analysis.api": ["analyze"],
            "api": ["evaluate", "train"],
            "engine.cell": ["Cell"],
            "labelling.api": ["phrase_model"],
            "loading": ["load_model"],
            "parser": ["load_parser"],
            "prediction.api": ["predict"],
            "reproduction": ["reproduce"],
        },
    )
