"""The steps that make `sst-encoder` and `sst-rntn`."""

import hashlib
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from common import COMMENT_SOURCES, TEXT_SOURCES, Tokens, benchmark, comments, drop_training_state, show
from everyday import Everyday, roots_alone, with_other_case, with_swapped_words, with_targets
from sst_models import load_model, train
from sst_models.data.examples import Examples, TrainingData
from sst_models.data.word_vectors import list_words
from sst_models.encoder.head import STATISTICS
from sst_models.labelling.learned import mark_public_texts
from sst_models.loading import find_kind
from sst_models.training.card import write_card
from sst_models.training.checkpoints import read_model, save_model
from sst_toolkit import SST, Corpus, build_treebank, read_trees, write_trees
from sst_toolkit.trees.phrases import node_keys

BASE = "FacebookAI/roberta-base"
ENCODER = {"epochs": 1, "learning_rate": 4e-4, "head_learning_rate": 5e-4}
IMPLIED = ENCODER | {"learning_rate": 5e-4, "sentence_weight": 8.0}
BRANCH = IMPLIED | {"learning_rate": 6e-4, "head_learning_rate": 3e-4}
RNTN = {"epochs": 3, "length_weight": 0.6, "dropout": 0.1, "word_l2": 0.0005, "tensor_l2": 0.05, "word_dropout": 0.25}
_BRANCHES = ("branch-1", "branch-2", "branch-3")
_COMMON_WORDS = 25_000
_SOURCES = f"""
| files | what | credit | licence |
|---|---|---|---|
| sst/trees/ | trees, with people's labels | SST, Socher et al. 2013 | none stated |
| recipes/model-labelled/ | ratings, and texts that a language model wrote | this project | MIT |
{TEXT_SOURCES}"""
_RNTN_SOURCES = """\
| cebab/train.jsonl | texts, without their votes | CEBaB, Abraham et al. 2022 | CC BY 4.0 |
| dynasent/round01-yelp-dev.jsonl | votes on the texts in everyday/ | DynaSent, Potts et al. 2021 | CC BY 4.0 |
"""
_FAILURES = """
It knows only English, and judges a phrase out of its context. It often misreads sarcasm, praise or blame that is only
implied, and text in capitals. A language model wrote and labelled the sentences below
(`benchmarks/sentence_kinds.tsv`), and none was trained on.

"""


def film_encoder(corpora: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bank = build_treebank(corpora / "sst/trees", Path(folder, "sst"))
        train("encoder", bank, output / "film-encoder", base=BASE, epochs=2, progress=show)


def encoder(corpora: Path, output: Path) -> None:
    data = Everyday(corpora)
    examples = Examples.concat([data.sst, data.labelled(data.rated(), votes=False)])
    _fit("encoder", examples, data, output / "encoder", ENCODER | {"init": str(output / "film-encoder")})


def implied_encoder(corpora: Path, output: Path) -> None:
    data, rng = Everyday(corpora), np.random.default_rng(1)
    everyday = data.labelled([*data.implied, *data.votes, *_some(data.rated(), 0.1, rng)])
    examples = Examples.concat([_some_films(data, 0.2, rng), with_other_case(everyday, rng)])
    _fit("encoder", examples, data, output / "implied-encoder", IMPLIED | {"init": str(output / "encoder")})


def branches(corpora: Path, output: Path) -> None:
    """Three encoders that learn people's votes on Yelp sentences. Only the first goes on with SST too."""
    data, rng = Everyday(corpora), np.random.default_rng(2)
    everyday = data.labelled([*data.implied[::8], *data.votes, *data.votes, *_some(data.rated(), 0.2, rng)])
    mixed = Examples.concat([_some_films(data, 0.35, rng), with_other_case(everyday, rng)])
    voted = roots_alone(data.labelled([*data.votes] * 3))
    runs = [
        ("implied-encoder", mixed, {"learning_rate": 3e-4}),
        ("encoder", voted, {}),
        ("implied-encoder", with_other_case(voted, np.random.default_rng(3)), {"seed": 3}),
    ]
    for name, (start, examples, changes) in zip(_BRANCHES, runs, strict=True):
        _fit("encoder", examples, data, output / name, BRANCH | changes | {"init": str(output / start)})


def teacher(corpora: Path, output: Path) -> None:
    """The branches' mean weights (Wortsman et al. 2022).

    It reads implied sentiment better than `sst-encoder` and so teaches a better RNTN. It is worse on films and on short
    phrases, so it does not ship itself.
    """
    first, *_ = models = [read_model(output / name) for name in _BRANCHES]
    trained = first.weights.keys() - {"words", *STATISTICS}
    means = {name: np.mean([model.weights[name] for model in models], axis=0) for name in trained}
    save_model(output / "teacher", replace(first, weights={**first.weights, **means}))


def _some(texts: list[Tokens], share: float, rng: np.random.Generator) -> list[Tokens]:
    return [text for text in texts if rng.random() < share]


def _some_films(data: Everyday, share: float, rng: np.random.Generator) -> Examples:
    """Part of SST, so that it is not forgotten."""
    return data.sst.select_texts(rng.random(data.sst.n_texts) < share)


def taught(corpora: Path, output: Path) -> None:
    """Everyday sentences, copies of some with other words, and the base's commonest words."""
    data, rng = Everyday(corpora), np.random.default_rng(1)
    own, public = data.parse(data.own), data.parse(data.public)
    reviews = Corpus.concat([own, public, data.parse(data.restaurant_reviews())])
    written = Corpus.concat([reviews, data.parse(data.implied), data.parse(comments(corpora)[::2])])
    swapped = [with_swapped_words(public, written, rng)]
    swapped += [with_swapped_words(own, Corpus.concat([reviews, *[own] * 10]), rng) for _ in range(8)]
    words = dict.fromkeys(word.lower() for word in list_words(BASE, limit=_COMMON_WORDS))
    trees = Corpus.concat([written, *swapped, data.parse([(word,) for word in words])])
    write_trees(trees, output / "taught.txt")
    np.save(output / "taught.npy", load_model(output / "teacher").predict(trees, progress=show))


def rntn(corpora: Path, output: Path) -> None:
    data = Everyday(corpora)
    answers = with_targets(read_trees(output / "taught.txt"), np.load(output / "taught.npy"))
    examples = Examples.concat([answers, data.sst, data.sst, data.labelled(data.rated())])
    _fit("rntn", examples, data, output / "rntn", RNTN)


def _fit(kind: str, examples: Examples, data: Everyday, folder: Path, settings: dict[str, Any]) -> None:
    """Train on distributions, and keep the epoch that is best on SST's validation split."""
    content = hashlib.sha256(node_keys(examples.trees).tobytes() + examples.node_distribution.tobytes())
    maker, training = find_kind(kind), TrainingData(SST, content.hexdigest(), examples, data.validation)
    maker.train(training, folder, maker.Settings(task="soft", **settings), resume=False, progress=show)


def sentiment_cards(corpora: Path, output: Path) -> None:
    data, measures = Everyday(corpora), benchmark("everyday_english")
    people, rated = len(np.unique(node_keys(data.sst.trees))), len(set(data.rated()))
    labels = (
        f"{people:,} phrases of SST's train split, which people labelled, and {rated:,} model-labelled ones "
        f"({rated / (rated + people):.0%} of the phrases), which language models rated out of context"
    )
    answered = len(read_trees(output / "taught.txt"))
    share = (answered + rated) / (answered + rated + len(data.sst.trees))
    distilled = (
        f"It learned {labels}. It also learned people's votes on {len(data.votes):,} Yelp sentences, and a teacher's "
        f"answers for every node of {answered:,} everyday sentences and words. So {share:.0%} of its distinct trees "
        f"are model-labelled. The teacher is `sst-encoder`, trained further on those votes and on "
        f"{len(data.implied):,} model-labelled sentences.\n"
    )
    # The path of the encoder's start means nothing on another machine.
    saved = read_model(output / "encoder")
    save_model(output / "encoder", replace(saved, settings={**saved.settings, "init": "film-encoder"}))
    learned = [*data.sst.trees.token_lists(), *data.public]
    for kind, sources, public in [
        ("encoder", f"{BASE} (MIT), with adapters that learned {labels}.\n{_SOURCES}", learned),
        (
            "rntn",
            distilled + _SOURCES + COMMENT_SOURCES + _RNTN_SOURCES,
            [*learned, *data.votes, *data.restaurant_reviews()],
        ),
    ]:
        mark_public_texts(output / kind, public)
        drop_training_state(output / kind)
        model = load_model(output / kind)
        sections = {
            "Data": f"{sources}\n`recipes/shipped.py` rebuilds it from these files.",
            "Scores": measures["score_table"](model, corpora),
            "Known failures": _FAILURES + measures["failure_table"](model),
        }
        write_card(output / kind, TrainingData(SST, "", data.sst), {}, name=f"sst-{kind}", sections=sections)


STEPS = (film_encoder, encoder, implied_encoder, branches, teacher, taught, rntn, sentiment_cards)
