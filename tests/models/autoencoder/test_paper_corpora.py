"""The autoencoder and the baselines on the public corpora."""

import pytest

from sst_models.reproduction import reproduce

pytestmark = pytest.mark.corpus


def figures(corpora, folder, *rows):
    runs = reproduce(corpora, folder, only=rows, seeds=[1])["runs"]
    return [runs[f"{row}-1"]["figures"] for row in rows]


def test_the_autoencoder_is_near_the_paper_on_mpqa(corpora, tmp_path):
    (rae,) = figures(corpora, tmp_path, "mpqa/rae")
    assert rae["accuracy"] > 0.85


def test_bag_of_words_beats_the_mean_distribution_on_reactions(corpora, tmp_path):
    mean, bow = figures(corpora, tmp_path, "reactions/mean-distribution", "reactions/bow")
    assert mean["kl"] == pytest.approx(0.64, abs=0.03)
    assert bow["kl"] == pytest.approx(0.46, abs=0.03)
    assert bow["accuracy"] > 0.44
