"""One epoch of each optimiser. Both update `state`, which holds the weights and whatever else they keep."""

import numpy as np
from scipy.optimize import minimize

from sst_models.autoencoder.model import LAYERS
from sst_models.autoencoder.objective import Objective
from sst_models.autoencoder.settings import Settings
from sst_models.tf import tf
from sst_models.training.adam import apply_adam
from sst_models.training.loop import Tick

State = dict[str, np.ndarray]

WEIGHTS = (*LAYERS, "words")


def minibatch_epoch(
    objective: Objective, state: State, settings: Settings, rng: np.random.Generator, tick: Tick
) -> float:
    """Adam on the layers, and AdaGrad with one rate a row on the words. Returns the mean loss of a sentence."""
    batches = objective.batches(rng)
    sentences = objective.n_sentences / len(batches)
    word_squares = state.setdefault("words.square", np.full(len(state["words"]), settings.damping, np.float32))
    step = state.setdefault("step", np.zeros(1, np.int64))
    variables = {
        name: tf.Variable(state.get(name, np.zeros_like(state[layer])))
        for layer in LAYERS
        for name in _with_moments(layer)
    }
    rates = [
        settings.learning_rate if name.startswith(("encoder", "decoder")) else settings.label_learning_rate
        for name in LAYERS
    ]
    loss = 0.0
    for done, slots in enumerate(batches, start=1):
        gradient = objective.gradient(state, slots, rng)
        loss += gradient.loss
        step += 1
        for name, rate in zip(LAYERS, rates, strict=True):
            penalised = (gradient.layers[name] / sentences + settings.l2 * state[name]).astype(np.float32)
            weight, mean, square = (variables[part] for part in _with_moments(name))
            apply_adam(weight, mean, square, penalised, rate=rate, step=int(step[0]))
            state[name] = weight.numpy()
        word_squares[gradient.rows] += np.square(gradient.words).sum(axis=1)
        word_rates = settings.word_learning_rate / np.sqrt(word_squares[gradient.rows])
        state["words"][gradient.rows] -= word_rates[:, None] * gradient.words
        tick(done, len(batches))
    state.update({name: variable.numpy() for name, variable in variables.items()})
    return loss / objective.n_sentences


def _with_moments(layer: str) -> tuple[str, str, str]:
    return layer, f"{layer}.mean", f"{layer}.square"


def full_batch(
    objective: Objective, weights: State, batches: list[np.ndarray], settings: Settings
) -> tuple[float, State]:
    """The paper's J, the mean loss of a sentence plus an L2 penalty on every weight, and its gradient.

    With `word_l2`, the words are penalised for their distance from `weights["words.start"]` and not from zero.
    """
    loss, gradients = 0.0, {name: np.zeros_like(weights[name]) for name in WEIGHTS}
    for slots in batches:
        gradient = objective.gradient(weights, slots)
        loss += gradient.loss
        gradients["words"][gradient.rows] += gradient.words
        for name in LAYERS:
            gradients[name] += gradient.layers[name]
    loss /= objective.n_sentences
    for name, l2 in _penalties(objective, settings).items():
        offset = weights[name] - weights.get(f"{name}.start", 0)
        loss += l2 / 2 * float(np.square(offset).sum())
        gradients[name] = gradients[name] / objective.n_sentences + l2 * offset
    return loss, gradients


def _penalties(objective: Objective, settings: Settings) -> dict[str, float]:
    """A sentence's loss grows with its length, and so does `word_l2`, so that one value suits phrases and sentences."""
    of_words = None if settings.word_l2 is None else settings.word_l2 * objective.mean_length
    own = {"words": of_words, "label": settings.label_l2, "label_bias": settings.label_l2}
    return {name: settings.l2 if (l2 := own.get(name)) is None else l2 for name in WEIGHTS}


def lbfgs_epoch(objective: Objective, state: State, settings: Settings, rng: np.random.Generator, tick: Tick) -> float:
    """Induce all trees, then take up to `iterations` of L-BFGS on them over all the data. Returns J.

    J jumps where a tree changes, so a line search that induces the trees anew at every point soon fails for good.
    A rare word moves J thousands of times less than a layer does, and would hardly be learned. So the search measures
    each weight in a unit that suits how often it is used, which leaves J and its minima as they are.
    """
    batches = objective.batches(rng)
    objective = objective.with_fixed_trees(state, batches)
    if settings.word_l2 is not None:
        state.setdefault("words.start", state["words"])
    cuts = np.cumsum([state[name].size for name in WEIGHTS])[:-1]
    iterations = iter(range(1, settings.iterations + 1))

    def unflatten(point: np.ndarray) -> State:
        parts = np.split((point * unit).astype(np.float32), cuts)
        return {name: part.reshape(state[name].shape) for name, part in zip(WEIGHTS, parts, strict=True)}

    def flatten(arrays: State) -> np.ndarray:
        return np.concatenate([arrays[name].ravel() for name in WEIGHTS], dtype=np.float64)

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradients = full_batch(objective, state | unflatten(point), batches, settings)
        return loss, flatten(gradients) * unit

    uses = dict.fromkeys(LAYERS, objective.mean_length) | {"words": objective.uses_of_rows()[:, None]}
    penalties = _penalties(objective, settings)
    curvature = flatten({name: np.full(state[name].shape, uses[name] + penalties[name]) for name in WEIGHTS})
    unit = (curvature + 1e-8) ** -0.5
    result = minimize(
        evaluate,
        flatten(state) / unit,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": settings.iterations},
        callback=lambda _: tick(next(iterations), settings.iterations),
    )
    state.update(unflatten(result.x))
    return float(result.fun)


OPTIMIZERS = {"adam": minibatch_epoch, "lbfgs": lbfgs_epoch}
