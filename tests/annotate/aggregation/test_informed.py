"""Informed labels, on simulated votes whose truth is known."""

import json

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from sst_annotate import Predictions, estimate
from sst_toolkit import SST, Scheme
from sst_toolkit.votes.aggregation import Judgements
from sst_toolkit.votes.informed import Weighing, categories, slider

THREE = Scheme.categories(["negative", "neutral", "positive"])
ITEMS, WORKERS = 3000, 12
KEYS = np.arange(ITEMS, dtype=np.uint64)


def simulate(scheme, *, model="good", votes=1, noise=3.0, seed=0):
    """Judgements and true classes. A tenth of the items have three votes, and worker 0 guesses."""
    rng = np.random.default_rng(seed)
    item = np.repeat(np.arange(ITEMS), np.where(np.arange(ITEMS) < ITEMS // 10, 3, votes))
    worker = rng.integers(WORKERS, size=len(item))
    if scheme.is_slider:
        hunch = rng.normal(0.5, 0.14, ITEMS)
        score = rng.normal(hunch, 0.07)
        truth = scheme.score_classes(score)
        logits = -(((np.arange(5) / 5 + 0.1 - hunch[:, None]) / 0.12) ** 2) / 2
        value = rng.normal(1 + 24 * score[item], noise).round().clip(1, 25).astype(int)
        value[worker == 0] = rng.integers(1, 26, np.count_nonzero(worker == 0))
    else:
        logits = rng.normal(0, 2.5, (ITEMS, 3))
        truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        guesses = (rng.random(len(item)) < 0.25) | (worker == 0)
        value = np.where(guesses, rng.integers(3, size=len(item)), truth[item])
    logits = {"good": logits, "wrong": 2 * rng.permutation(logits), "flat": rng.normal(0, 0.1, logits.shape)}[model]
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    predictions = Predictions(KEYS, probabilities.astype(np.float32), np.zeros(ITEMS, bool))
    return Judgements(KEYS, [f"w{each}" for each in range(WORKERS)], item, worker, value, predictions), truth


def accuracy(judgements, truth, scheme, method):
    method = method or ("mean" if scheme.is_slider else "majority")
    return (estimate(judgements, scheme, method).label == truth).mean()


both = pytest.mark.parametrize("scheme", [SST, THREE], ids=["slider", "categories"])


@both
def test_a_good_model_and_a_vote_beat_either_alone(scheme):
    judgements, truth = simulate(scheme)
    informed = accuracy(judgements, truth, scheme, "informed")
    assert informed > accuracy(judgements, truth, scheme, None) + 0.05
    assert informed > (judgements.predictions.probabilities.argmax(axis=1) == truth).mean() + 0.02


@both
@pytest.mark.parametrize("model", ["wrong", "flat"])
@pytest.mark.parametrize("votes", [1, 3])
def test_a_useless_model_does_no_harm(scheme, model, votes):
    judgements, truth = simulate(scheme, model=model, votes=votes)
    assert accuracy(judgements, truth, scheme, "informed") >= accuracy(judgements, truth, scheme, None) - 0.003


def test_careful_judges_are_not_overruled():
    judgements, truth = simulate(SST, noise=0.5)
    careful = judgements.item[judgements.worker != 0]
    assert (estimate(judgements, SST, "informed").label == truth)[careful].mean() > 0.9


@both
@pytest.mark.parametrize("model", ["good", "wrong"])
def test_confidence_is_calibrated(scheme, model):
    judgements, truth = simulate(scheme, model=model, votes=2)
    weighing = Weighing(judgements, scheme)
    # Simulated judges err independently. On categories real ones do not, and the confidence allows for that.
    allowance = 0 if scheme.is_slider else 0.02
    for belief, margin in ((weighing.posterior(KEYS), allowance), (weighing.prior(KEYS), 0)):
        labels = belief.estimates()
        is_right = labels.label == truth
        assert labels.confidence.mean() + margin == pytest.approx(is_right.mean(), abs=0.04)
        if (near := abs(labels.confidence - 0.9) < 0.05).sum() > 100:
            assert 0.85 < is_right[near].mean() < 0.96 + margin


@pytest.mark.corpus
@pytest.mark.parametrize("votes", [1, 2])
def test_confidence_is_calibrated_on_real_votes(corpora, votes):
    scheme = Scheme.categories(["positive", "negative", "neutral", "mixed"])
    rows = [json.loads(line) for line in (corpora / "dynasent/round01-yelp-dev.jsonl").read_bytes().splitlines()]
    answers = [[(w, name) for name, workers in row["label_distribution"].items() for w in workers] for row in rows]
    rng = np.random.default_rng(0)
    drawn = np.array([rng.permutation(each)[:votes] for each in answers]).reshape(-1, 2)
    workers, worker = np.unique(drawn[:, 0], return_inverse=True)
    value = np.array([scheme.classes.index(name) for name in drawn[:, 1]])
    words = TfidfVectorizer().fit_transform([row["sentence"] for row in rows])
    probabilities = cross_val_predict(LogisticRegression(), words, value[::votes], method="predict_proba")
    keys = np.arange(len(rows), dtype=np.uint64)
    predictions = Predictions(keys, probabilities.astype(np.float32), np.zeros(len(rows), bool))
    item = np.repeat(np.arange(len(rows)), votes)

    labels = estimate(Judgements(keys, list(workers), item, worker, value, predictions), scheme, "informed")

    is_right = labels.label == [scheme.classes.index(row["gold_label"]) for row in rows]
    assert 0.85 < is_right[abs(labels.confidence - 0.9) < 0.05].mean() < 0.97


@both
def test_a_worker_who_guesses_counts_for_little(scheme):
    judgements, _ = simulate(scheme)
    prior = Weighing(judgements, scheme).prior(KEYS[:500])
    item, value = np.arange(500), np.full(500, 21 if scheme.is_slider else 2)
    moved = [
        abs(
            prior.after(item, value, np.full(500, worker)).estimates().distribution - prior.estimates().distribution
        ).sum()
        for worker in (0, 1)
    ]
    assert moved[0] < moved[1] / 2


@both
def test_a_prediction_has_no_say_where_the_model_saw_the_votes(scheme):
    judgements, _ = simulate(scheme)
    judgements.predictions.seen[::2] = True
    before = estimate(judgements, scheme, "informed").distribution
    judgements.predictions.probabilities[::2] = np.eye(len(scheme.classes))[0]
    assert np.array_equal(before, estimate(judgements, scheme, "informed").distribution)


@both
def test_the_gradients_match_finite_differences(scheme, monkeypatch):
    rng = np.random.default_rng(0)

    def check(log_likelihood, unknowns):
        point = [rng.normal(0, 0.3 * unknown.deviation) for unknown in unknowns]
        for index, gradient in enumerate(log_likelihood(*point)[1]):
            step = rng.normal(0, 1e-6, len(gradient))
            up, down = ([*point[:index], point[index] + side, *point[index + 1 :]] for side in (step, -step))
            difference = (log_likelihood(*up)[0] - log_likelihood(*down)[0]) / 2
            assert difference == pytest.approx(gradient @ step, rel=1e-3)
        return point

    monkeypatch.setattr(slider if scheme.is_slider else categories, "most_probable", check)
    judgements, _ = simulate(scheme)
    judgements.predictions.seen[::5] = True
    judgements.worker[::7] = -1
    Weighing(judgements, scheme)


@both
def test_the_expected_gain_of_a_vote_is_what_simulated_votes_give(scheme):
    rng = np.random.default_rng(0)
    belief = Weighing(simulate(scheme)[0], scheme).prior(KEYS[np.zeros(20_000, int)])
    if scheme.is_slider:
        value = 1 + 24 * rng.normal(belief.mean, np.sqrt(belief.variance + belief.noise))
    else:
        value = rng.choice(3, 20_000, p=belief.probabilities[0] @ belief.trust.confusion)
    assert belief.after(np.arange(20_000), value).error(0).mean() == pytest.approx(belief.error(1)[0], rel=0.03)
    assert belief.error(0)[0] > belief.error(1)[0] > belief.error(2)[0] > 0


@both
@pytest.mark.parametrize("votes", [0, 1, 600])
def test_few_or_identical_votes_give_finite_labels(scheme, votes):
    item, value = np.arange(votes) // 3, 13 if scheme.is_slider else 1
    judgements = Judgements(KEYS[: (votes + 2) // 3], [], item, np.full(votes, -1), np.full(votes, value))
    labels = Weighing(judgements, scheme).posterior(KEYS[:200]).estimates()
    assert np.allclose(labels.distribution.sum(axis=1), 1)
    assert (labels.label[item] == scheme.vote_classes([value])).all()
