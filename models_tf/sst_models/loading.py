"""Load a model of any kind, importing only what that kind needs."""

from typing import TYPE_CHECKING, overload

from sst_models.kinds import CUSTOM, Kind, Model, TreeModel, find_kind
from sst_models.training.checkpoints import locate, read_manifest, read_model
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath

if TYPE_CHECKING:
    from sst_models.engine.cell import Cell

DEFAULT_MODEL = "sst-rntn"


@overload
def load_model(path: None = None) -> TreeModel: ...
@overload
def load_model(path: StrPath, *, cell: "type[Cell]") -> TreeModel: ...
@overload
def load_model(path: StrPath | None, *, cell: None = None) -> Model: ...
def load_model(path: StrPath | None = None, *, cell: "type[Cell] | None" = None) -> Model:
    """Load a model folder, `sst-encoder`, or `sst-rntn`, which is the default. No stored code is run.

    Args:
        cell: For a model of your own cell, the class that it was trained with.
    """
    folder = locate(DEFAULT_MODEL if path is None else path)
    manifest = read_manifest(folder)
    if manifest["kind"] == CUSTOM and cell is None:
        name = manifest["details"]["cell"]
        raise SstError(
            f"the model was trained with a user's own cell, {name}, and a model folder holds no code",
            path=folder,
            hint=f"Load it from Python: sst_models.load_model(path, cell={name}).",
        )
    if manifest["kind"] == "rntn" and cell is None:
        from sst_models.recursive.numpy_rntn import NumpyRNTN

        return NumpyRNTN(read_model(folder))
    return kind_of(cell or manifest["kind"]).load(folder)


def kind_of(kind: "str | type[Cell]") -> Kind:
    if isinstance(kind, str):
        return find_kind(kind)
    from sst_models.recursive.kind import cell_kind

    return cell_kind(kind)
