"""The built-in parser: a BiLSTM scores spans, a tree-CRF trains it, and CKY finds binary trees."""

from typing import TYPE_CHECKING

from sst_models.parser.model import load_parser
from sst_toolkit.lazy import lazy_attributes

if TYPE_CHECKING:
    from sst_models.parser.settings import Settings
    from sst_models.parser.training import train
else:
    __getattr__ = lazy_attributes(__name__, {"settings": ["Settings"], "training": ["train"]})

load = load_parser

__all__ = ["Settings", "load", "load_parser", "train"]
