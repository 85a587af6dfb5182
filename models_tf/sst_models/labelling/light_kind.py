"""The light model as a kind of model, which is saved, loaded and scored like any other."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sst_models.data.examples import Examples, TrainingData
from sst_models.encoder.classifier import SpanModel
from sst_models.encoder.model import Encoder, EncoderModel
from sst_models.encoder.pretrained.files import find_base, find_recorded_base
from sst_models.encoder.pretrained.runtime import Transformer
from sst_models.encoder.spans import Spans
from sst_models.kinds import Kind
from sst_models.labelling.head import LightHead
from sst_models.labelling.lessons import Lessons, gather_lessons, summed
from sst_models.labelling.light import MIN_ITEMS, LightFit
from sst_models.labelling.reading import DEFAULT_BASE, EncoderReader, batches, check_language, read_batches
from sst_models.training.checkpoints import locate, read_manifest, read_model, save_model
from sst_models.training.loop import new_model
from sst_models.training.settings import BaseSettings, NameOrPath, declare
from sst_toolkit import arrays
from sst_toolkit.arrays import Floats, Keys
from sst_toolkit.errors import SstError
from sst_toolkit.progress import Progress
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.families import find_families
from sst_toolkit.trees.phrases import node_keys, text_keys

_HEAD = "light."
_SPANS_AT_ONCE = 20_000


@declare
class Settings(BaseSettings):
    base: NameOrPath = DEFAULT_BASE


class LightModel(SpanModel):
    """A body and a head.

    Attributes:
        body: The encoder, whose `describe` gives what `head` takes.
    """

    def __init__(self, folder: Path) -> None:
        saved = read_model(folder)
        assert saved.scheme is not None
        self.scheme, self.language = saved.scheme, saved.language
        ours = {name.removeprefix(_HEAD): array for name, array in saved.weights.items() if name.startswith(_HEAD)}
        # BLAS adds in an order that depends on the batch. In float64, that leaves no trace in a float32 answer.
        self.head = LightHead.from_arrays({name: array.astype(np.float64) for name, array in ours.items()})
        self.body: Encoder
        if encoder := saved.details["encoder"]:
            theirs = {name: array for name, array in saved.weights.items() if not name.startswith(_HEAD)}
            scheme = Scheme.from_json(encoder["scheme"])
            self.body = EncoderModel(replace(saved, scheme=scheme, weights=theirs), encoder["weights"])
        else:
            self.body = Encoder(Transformer.load(saved.details["base"], find_recorded_base))

    def knows(self, word: str) -> bool:
        return self.body.knows(word)

    def count_long_documents(self, examples: Examples) -> int:
        return self.body.count_long_documents(examples)

    def write_onnx(self, folder: Path, precision: str) -> Mapping[str, object]:
        from sst_models.encoder.export import write_classifier

        return write_classifier(folder, self.body.base, self.body.weights, precision, self.head.write_graph)

    def _classify(self, spans: Spans, progress: Progress) -> Floats:
        """Some texts at a time, as features are a thousand times the size of answers."""
        answers = np.empty((len(spans), len(self.scheme.classes)), np.float32)
        for texts in arrays.batches(np.bincount(spans.text), _SPANS_AT_ONCE) if len(spans) else []:
            progress("Reading with the encoder", texts.start, len(spans.texts))
            chosen = (spans.text >= texts.start) & (spans.text < texts.stop)
            answers[chosen] = self.head.predict(*self.body.describe(spans.select(chosen), of_nodes=True))
        return answers


def train(data: TrainingData, folder: Path, settings: Settings, *, resume: bool, progress: Progress) -> dict[str, Any]:
    """From votes, machine judges' answers and given labels, never from filled ones. There is nothing to resume."""
    if settings.base == DEFAULT_BASE:
        check_language(data.banks[0])
    reader, allowed = EncoderReader.of(settings.base), _keys_of(data.train)
    lessons = summed([gather_lessons(bank, allowed, with_source_labels=True) for bank in data.banks])
    if len(lessons.keys) < MIN_ITEMS:
        cause = f"the light model needs {MIN_ITEMS} judged items in the train split, and has {len(lessons.keys)}"
        raise SstError(cause, hint="Get some with `sst job export`. Labels that a model filled in do not count.")
    family = lessons.keys.copy()
    for families in map(find_families, data.banks):
        is_known = arrays.find(families.keys, lessons.keys) >= 0
        family[is_known] = families.head_keys(lessons.keys[is_known])
    work = [batch for bank in data.banks for batch in batches(bank, ["train"])]
    work = [batch for batch in work if (arrays.find(lessons.keys, batch.keys) >= 0).any()]
    readings = read_batches(reader, work, "local", progress)
    light = LightFit.of(lessons, family, readings, reader.shares(data.scheme), data.scheme, progress)

    # The folder holds the encoder too, so that it keeps its answers when a better one ships under the same name.
    body = read_model(locate(settings.base)) if reader.is_trained else None
    encoder = None
    if body and body.scheme:
        encoder = {"scheme": body.scheme.to_json(), "weights": read_manifest(locate(settings.base))["files"]["weights"]}
    head = {_HEAD + name: array for name, array in light.fit.heads[-1].to_arrays().items()}
    saved = new_model(
        "light",
        settings,
        data,
        weights={**(body.weights if body else {}), **head},
        vocabulary=body.vocabulary if body else (),
        details={
            "base": body.details["base"] if body else find_base(settings.base).record,
            "encoder": encoder,
            "written_spacing": bool(body and body.details.get("written_spacing")),
        },
        vote_ids=np.union1d(data.vote_ids, body.vote_ids) if body else data.vote_ids,
    )
    save_model(folder, saved)
    figures = _agreement(lessons, light)
    note = f"On judged items that it had not learned, it agrees with {figures['held_out_agreement']:.0%} of the answers"
    if "base_agreement" in figures:
        note += f", and {settings.base} with {figures['base_agreement']:.0%}"
    notes = [f"{note}. For a score on the test split, run `sst evaluate --against`."]
    return {"items": len(lessons.keys), **figures, "notes": notes}


def _keys_of(examples: Examples) -> Keys:
    return np.union1d(node_keys(examples.trees), text_keys(map(" ".join, examples.text_tokens())))


def _agreement(lessons: Lessons, light: LightFit) -> dict[str, float]:
    """How often the top class is that of a vote which was held out, and the same for the encoder before it learned."""
    shares = lessons.votes / lessons.votes.sum(axis=1, keepdims=True)
    answers = {"held_out_agreement": light.held_out, "base_agreement": light.start}
    rows = np.arange(len(shares))
    return {name: float(shares[rows, each.argmax(axis=1)].mean()) for name, each in answers.items() if each is not None}


KIND = Kind(Settings, train, LightModel, LEARNS_MODEL_LABELS=False)
