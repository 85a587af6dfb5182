"""The batched autoencoder against one that takes a sentence at a time and prices every pair afresh."""

from dataclasses import replace

import numpy as np
import pytest

from builders import random_corpus
from sst_models.autoencoder import Autoencoder, Settings, lanes
from sst_models.autoencoder.objective import Objective
from sst_models.autoencoder.optimizers import WEIGHTS, full_batch
from sst_models.autoencoder.words import WordRows
from sst_models.data.examples import Examples
from sst_models.tf import tf
from sst_toolkit.scheme import SST
from sst_toolkit.trees.corpus import Corpus

# The same sizes as in the training tests, which then need no compiling of their own.
SETTINGS = Settings(dim=8, batch_words=128, prefixes=False, alpha=0.3, word_weight=0.5, sentence_weight=2.0, l2=0.01)
WORDS = [f"w{index}" for index in range(300)]
ROWS = WordRows(WORDS, prefixes=False)


def random_weights(seed):
    rng, d, k = np.random.default_rng(seed), SETTINGS.dim, len(SST.classes)
    layers = {
        "encoder": (2 * d, d),
        "decoder": (d, 2 * d),
        "label": (d, k),
        "sentence": (d, k),
        "classifier": (3 * d, k),
    }
    shapes = layers | {f"{name}_bias": shape[1] for name, shape in layers.items()} | {"words": (len(WORDS), d)}
    return {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}


def naive_tree(weights, tokens, given=None, xp=np):
    """Each node's vector by its span, and the summed reconstruction error."""
    vectors = {(i, i + 1): weights["words"][WORDS.index(token)][None] for i, token in enumerate(tokens)}
    phrases, total = list(vectors), 0.0
    add_up = np.sum if xp is np else tf.reduce_sum

    def join(left, right):
        pair = xp.concat([vectors[left], vectors[right]], axis=1)
        parent = xp.tanh(pair @ weights["encoder"] + weights["encoder_bias"])
        parent /= xp.sqrt(add_up(parent**2))
        miss = (parent @ weights["decoder"] + weights["decoder_bias"] - pair)[0] ** 2
        n1, n2 = left[1] - left[0], right[1] - right[0]
        return parent, (n1 * add_up(miss[: SETTINGS.dim]) + n2 * add_up(miss[SETTINGS.dim :])) / (n1 + n2)

    while len(phrases) > 1:
        places = range(len(phrases) - 1)
        if given is None:
            best = min(places, key=lambda i: join(phrases[i], phrases[i + 1])[1])
        else:
            best = next(i for i in places if (phrases[i][0], phrases[i + 1][1]) in given)
        span = phrases[best][0], phrases[best + 1][1]
        vectors[span], error = join(phrases[best], phrases[best + 1])
        phrases[best : best + 2], total = [span], total + error
    return vectors, total


def spans(tree):
    return list(zip(tree.node_start.tolist(), tree.node_end.tolist(), strict=True))


def naive_objective(arrays, examples, settings):
    weights = {name: tf.constant(arrays[name]) for name in WEIGHTS}

    def cross_entropy(vector, layer, target):
        return -tf.reduce_sum(target * tf.nn.log_softmax(vector @ weights[layer] + weights[f"{layer}_bias"]))

    with tf.GradientTape() as tape:
        tape.watch(weights)
        loss = 0.0
        for tree, text_target in zip(examples.trees, examples.text_distribution, strict=True):
            tokens, own = tree.token_lists()[0], dict(zip(spans(tree), tree.node_label, strict=True))
            structure = own if settings.trees == "given" else naive_tree(arrays, tokens)[0]
            vectors, reconstruction = naive_tree(weights, tokens, structure, tf)
            pooled = tf.add_n(list(vectors.values())) / len(vectors) ** 0.5
            labels = settings.sentence_weight * cross_entropy(pooled, "sentence", text_target)
            for span, vector in vectors.items():
                has_own = settings.trees == "given" and own[span] >= 0
                weight = settings.word_weight if span[1] - span[0] == 1 < len(tokens) else 1
                labels += weight * cross_entropy(vector, "label", np.eye(5)[own[span]] if has_own else text_target)
            reconstruction /= examples.trees.tree_length.mean() - 1 if settings.reconstruction == "mean" else 1
            loss += settings.alpha * reconstruction + (1 - settings.alpha) * labels
        loss /= len(examples.trees)
        for name, weight in weights.items():
            of_words = settings.word_l2 and settings.word_l2 * examples.trees.tree_length.mean()
            own = of_words if name == "words" else settings.label_l2 if name.startswith("label") else None
            loss += (own or settings.l2) / 2 * tf.reduce_sum((weight - arrays.get(f"{name}.start", 0)) ** 2)
    return loss, tape.gradient(loss, weights)


@pytest.mark.parametrize("seed", range(3))
def test_greedy_merges_equal_the_naive_ones(seed):
    weights = random_weights(seed)
    sentences = random_corpus(40, seed=seed, lengths=(1, 25), words=WORDS).token_lists()
    sentences += [WORDS[:64], WORDS[100:170], ["w1"]]
    induced = Autoencoder(SST, SETTINGS, ROWS, weights).induce(sentences)
    assert induced.token_lists() == sentences
    for tree, tokens in zip(induced, sentences, strict=True):
        assert set(spans(tree)) == set(naive_tree(weights, tokens)[0])


@pytest.mark.parametrize(
    "changes",
    [{}, {"trees": "given"}, {"sentence_weight": 0.0, "reconstruction": "mean", "word_l2": 0.5, "label_l2": 0.1}],
    ids=["greedy", "given", "paper"],
)
def test_loss_and_gradients_equal_the_naive_ones(changes):
    settings, weights = replace(SETTINGS, **changes), random_weights(7)
    if settings.word_l2:
        weights["words.start"] = random_weights(8)["words"]
    parts = [(9, (1, 14), "random"), (2, (1, 1), "random"), (1, (30, 30), "left"), (1, (30, 30), "right")]
    trees = Corpus.concat(
        [
            random_corpus(count, seed=seed, lengths=lengths, shape=shape, words=WORDS, labels=range(-1, 5))
            for seed, (count, lengths, shape) in enumerate(parts)
        ]
    )
    examples = Examples.from_trees(trees, 5)
    assert (examples.text_label < 0).any()
    soft = np.random.default_rng(0).dirichlet(np.ones(5), len(trees)).astype(np.float32)
    if settings.trees == "greedy":
        examples = replace(examples, text_distribution=soft * (examples.text_label >= 0)[:, None])
    objective = Objective(examples, ROWS, settings)
    batches = objective.batches(np.random.default_rng(0))
    assert len(batches) > 1

    loss, gradients = full_batch(objective, weights, batches, settings)
    assert full_batch(objective.with_fixed_trees(weights, batches), weights, batches, settings)[0] == pytest.approx(
        loss
    )
    naive_loss, naive_gradients = naive_objective(weights, examples, settings)
    assert loss == pytest.approx(float(naive_loss), rel=1e-5)
    for name in WEIGHTS:
        expected = tf.convert_to_tensor(naive_gradients[name])
        np.testing.assert_allclose(gradients[name], expected, rtol=1e-3, atol=1e-4, err_msg=name)


def test_predictions_equal_the_naive_ones():
    weights, trees = random_weights(1), random_corpus(15, words=WORDS)
    expected = []
    for tree in trees:
        tokens = tree.token_lists()[0]
        given, induced = naive_tree(weights, tokens, spans(tree))[0], naive_tree(weights, tokens)[0]
        expected += [given[span] @ weights["label"] + weights["label_bias"] for span in spans(tree)[:-1]]
        words = sum(induced[i, i + 1] for i in range(len(tokens)))
        pooled = np.hstack([sum(induced.values()) - words, words]) / len(induced) ** 0.5
        features = np.hstack([induced[0, len(tokens)], pooled])
        expected.append(features @ weights["classifier"] + weights["classifier_bias"])
    predicted = Autoencoder(SST, SETTINGS, ROWS, weights).predict(trees)
    np.testing.assert_allclose(predicted, tf.nn.softmax(np.vstack(expected)), atol=1e-4)


def test_parents_have_length_one_even_over_unknown_words():
    trees = random_corpus(5, lengths=(2, 9), words=["unknown", "w1"])
    encoding = Autoencoder(SST, SETTINGS, ROWS, random_weights(0)).encode(trees, greedy=True)
    assert (encoding.end > 0).sum() == len(trees.tokens) - len(trees)
    np.testing.assert_allclose(np.linalg.norm(encoding.parents[encoding.end > 0], axis=1), 1, atol=1e-5)


def test_nothing_in_gives_nothing_out():
    model = Autoencoder(SST, SETTINGS, ROWS, random_weights(0))
    assert model.predict(model.induce([])).shape == (0, 5)


@pytest.mark.parametrize("seed", range(20))
def test_packing_places_every_token_once_and_keeps_sentences_whole(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, rng.choice([4, 66, 1100]), rng.integers(1, 60))
    offsets = np.append(0, lengths.cumsum())
    batches = lanes.pack(offsets, rng.permutation(len(lengths)), batch_words=int(rng.choice([64, 300, 2048])))
    laid = np.concatenate([np.pad(batch.T, [(0, 0), (0, 1)], constant_values=-1).ravel() for batch in batches])
    assert sorted(laid[laid >= 0]) == list(range(offsets[-1]))
    inside = np.flatnonzero((laid >= 0) & ~np.isin(laid + 1, offsets))
    assert (laid[inside + 1] == laid[inside] + 1).all()
