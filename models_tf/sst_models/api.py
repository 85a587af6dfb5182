"""Train, load and evaluate models of every kind."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sst_models.data.examples import read_examples, read_training_data
from sst_models.kinds import CUSTOM, Kind, find_kind
from sst_models.scoring.evaluation import score_model
from sst_models.scoring.metrics import BINARY_RULE
from sst_models.training.checkpoints import check_replaceable, has_model, locate, read_manifest, writing_to
from sst_models.training.settings import choose_settings
from sst_toolkit import Treebank
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath
from sst_toolkit.progress import Progress, silent

if TYPE_CHECKING:
    from sst_models.engine.cell import Cell


def train(
    kind: "str | type[Cell]",
    data: Treebank | StrPath,
    output: StrPath,
    *,
    preset: str | None = None,
    resume: bool = False,
    folds: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> dict[str, Any]:
    """Train a model on a treebank's `train` split, save it in the folder `output`, and return a summary.

    Args:
        kind: A name such as "rntn", or your own subclass of `Cell`.
        output: A new or empty folder, or one with a model, which is replaced.
        preset: The name of a set of settings to start from, such as "paper".
        resume: Go on from the model in `output`, if there is one, with its settings. Only `epochs` may change.
        folds: Cross-validate over this many folds of the train split instead.
        **settings: Changes to the kind's settings, such as `epochs=3` or `seed=2`.
    """
    bank, folder = Treebank.open(data), Path(output)
    name = kind if isinstance(kind, str) else CUSTOM
    if folds is not None:
        from sst_models.training.cross_validation import cross_validate

        if not isinstance(kind, str):
            raise SstError("cross-validation takes only the built-in kinds of model", hint="Leave `folds` out.")
        chosen = choose_settings(find_kind(kind), settings, preset=preset)
        return cross_validate(kind, bank, folder, chosen, folds=folds, resume=resume, progress=progress)

    check_replaceable(folder)
    training_data = read_training_data(bank)
    maker = _find(kind)
    saved = read_manifest(folder) if resume and has_model(folder) else None
    if saved and saved["kind"] != name:
        raise _cannot_resume(folder, f"it is of the kind {saved['kind']}, not {name}")
    if settings.get("init") is not None and not saved:
        settings = _fine_tuning_settings(maker, name, settings, preset)
    chosen = choose_settings(maker, settings, preset=preset, saved=saved["settings"] if saved else None)
    if saved:
        _check_same_run(folder, saved, asdict(chosen), bank)
    with writing_to(folder):
        summary = maker.train(training_data, folder, chosen, resume=resume, progress=progress)
    return {"kind": name, "model": str(folder), **summary, "settings": asdict(chosen)}


def load_model(path: StrPath | None = None, *, cell: "type[Cell] | None" = None) -> Any:
    """Load a model folder, or with no path the RNTN that ships with the package. No stored code is run.

    Args:
        cell: For a model of your own cell, the class that it was trained with.
    """
    folder = locate("sst-rntn" if path is None else path)
    manifest = read_manifest(folder)
    if manifest["kind"] == CUSTOM and cell is None:
        name = manifest["details"]["cell"]
        raise SstError(
            f"the model was trained with a user's own cell, {name}, and a model folder holds no code",
            path=folder,
            hint=f"Load it from Python: sst_models.load_model(path, cell={name}).",
        )
    return _find(cell or manifest["kind"]).load(folder)


def evaluate(model: Any, data: Treebank | StrPath, *, split: str = "test") -> dict[str, Any]:
    """Score a model, or the one in a folder, on a split. Accuracies run from 0 to 1.

    Returns:
        For a model of nodes, `fine_root`, `fine_all`, `binary_root` and `binary_all`, each None if it does not
        apply; for whole texts, `accuracy` and `kl`; with both, `counts` and `confusion`. A parser has its own scores.
    """
    bank = Treebank.open(data)
    examples = read_examples(bank, split)
    scores = score_model(load_model(model) if isinstance(model, str | Path) else model, examples, bank.scheme)
    if "counts" in scores and not any(scores["counts"].values()):
        raise SstError(f"the {split} split has no labels to score", path=bank.path, hint="Choose another --split.")
    if scores.get("binary_all") is not None:
        scores["binary_rule"] = BINARY_RULE
    if "confusion" in scores:
        scores["classes"] = list(bank.scheme.classes)
    return {"split": split, "data_hash": bank.fingerprint, **scores}


def _find(kind: "str | type[Cell]") -> Kind:
    if isinstance(kind, str):
        return find_kind(kind)
    from sst_models.recursive import cell_kind

    return cell_kind(kind)


def _fine_tuning_settings(maker: Kind, name: str, changes: dict[str, Any], preset: str | None) -> dict[str, Any]:
    """The user's changes, over the kind's defaults for fine-tuning and the shape of the model that it starts from."""
    if not maker.ARCHITECTURE:
        raise SstError(f"a model of the kind {name} cannot start from a trained one", hint="Leave --init out.")
    initial = read_manifest(locate(changes["init"]))
    if initial["kind"] != name:
        hint = f"Train that kind: `sst train {initial['kind']} --init …`."
        raise SstError(f"this model is of the kind {initial['kind']}, not {name}", path=changes["init"], hint=hint)
    fixed = {setting: initial["settings"][setting] for setting in maker.ARCHITECTURE}
    wanted = choose_settings(maker, fixed | changes)
    for setting, value in fixed.items():
        if getattr(wanted, setting) != value:
            cause = f"this model has {setting} = {value}, which cannot change to {getattr(wanted, setting)}"
            raise SstError(cause, path=changes["init"], hint=f"Leave {setting} unset, or leave --init out.")
    return {**({} if preset else maker.FINE_TUNING), **fixed, **changes}


def _check_same_run(folder: Path, saved: dict[str, Any], settings: dict[str, Any], bank: Treebank) -> None:
    if "resume" in saved["files"] and not (folder / saved["files"]["resume"]).exists():
        raise _cannot_resume(folder, f"its training state, {saved['files']['resume']}, is gone")
    if saved["data_hash"] != bank.fingerprint:
        raise _cannot_resume(folder, "it was trained on other data, or the treebank has changed since")
    for name, value in saved["settings"].items():
        if name != "epochs" and settings[name] != value:
            raise _cannot_resume(folder, f"it was trained with {name} = {value}, not {settings[name]}")


def _cannot_resume(folder: Path, reason: str) -> SstError:
    hint = "Resume with the same data and settings, or leave --resume out to start again."
    return SstError(f"this model cannot be resumed: {reason}", path=folder, hint=hint)
