import numpy as np
import pytest

from builders import random_corpus
from sst_models.engine.schedule import Scheduler
from sst_toolkit.trees.corpus import Corpus


@pytest.mark.parametrize("seed", range(12))
def test_every_node_is_scheduled_once_and_after_its_children(seed):
    rng = np.random.default_rng(seed)
    shape = ["random", "balanced", "left", "right"][seed % 4]
    corpus = random_corpus(40, seed=seed, lengths=(1, 70), shape=shape)
    scheduler = Scheduler(corpus, capacity=int(rng.integers(8, 200)), width=int(rng.integers(1, 20)))
    left, right = corpus.children()

    schedules = scheduler.schedule(rng.permutation(len(corpus)))

    nodes = np.concatenate([schedule.node.ravel() for schedule in schedules])
    assert sorted(nodes[nodes >= 0]) == list(range(len(left)))
    for schedule in schedules:
        capacity = schedule.capacity
        for node, children, parent_slot, starts, n_steps, _ in zip(schedule.node, *schedule.wiring, strict=True):
            phrases = np.flatnonzero(node[capacity:] >= 0)
            expected = np.stack([left, right], 1)[node[capacity + phrases]]
            assert np.array_equal(node[children[phrases]], expected)
            assert np.array_equal(parent_slot[children[phrases]].ravel(), np.arange(2 * len(phrases)))
            right_value = np.arange(2 * capacity) < capacity
            for start in starts[:n_steps]:
                window = np.arange(start, start + scheduler.width)
                right_value[capacity + window] = right_value[children[window]].all(axis=1)
            assert right_value[node >= 0].all()


def test_the_worked_example_of_the_docstring():
    corpus = Corpus.from_spans([["a", "b", "c"]], [0, 1, 0, 2, 0], [1, 2, 2, 3, 3])
    [schedule] = Scheduler(corpus, capacity=4, width=2).schedule()
    assert schedule.node.tolist() == [[0, 1, 3, -1, 2, 4, -1, -1]]
    assert schedule.wiring.children[0, :2].tolist() == [[0, 1], [4, 2]]
    assert schedule.wiring.step_start[0, :2].tolist() == [0, 1]
    assert schedule.wiring.n_steps.tolist() == [2]


def test_a_chain_shares_its_steps_with_bushy_trees():
    bushy = random_corpus(4, lengths=(16, 16), shape="balanced")
    chain = random_corpus(1, lengths=(21, 21), shape="left")
    [schedule] = Scheduler(Corpus.concat([bushy, chain]), capacity=128, width=4).schedule()
    assert schedule.wiring.n_steps.tolist() == [20]  # 80 phrases, so no slot is wasted


def test_long_trees_fall_into_few_sizes():
    corpus = random_corpus(60, lengths=(1, 500))
    assert [schedule.capacity for schedule in Scheduler(corpus, capacity=32, width=4).schedule()] == [32, 128, 512]
