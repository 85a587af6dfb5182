"""The built-in cells, by the name of their kind of model."""

from importlib import import_module

from sst_models.engine.cell import Cell
from sst_models.kinds import CELL_CLASSES

CELLS: dict[str, type[Cell]] = {
    kind: getattr(import_module(f"{__name__}.{kind}"), name) for kind, name in CELL_CLASSES.items()
}
