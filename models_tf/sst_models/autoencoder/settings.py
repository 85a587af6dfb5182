"""The autoencoder's settings: defaults chosen on validation data, and the paper's own."""

from typing import Annotated, Literal

from pydantic import Field

from sst_models.training.settings import (
    BaseSettings,
    Damping,
    Dropout,
    Epochs,
    NameOrPath,
    NonNegative,
    Penalty,
    Share,
    declare,
)


@declare
class Settings(BaseSettings):
    """docs/reference/autoencoder.md explains each."""

    epochs: Epochs = 4

    dim: Annotated[int, Field(ge=2, le=1024)] = 48
    alpha: Share = 0.2
    reconstruction: Literal["sum", "mean"] = "sum"
    trees: Literal["greedy", "given"] = "greedy"
    word_weight: NonNegative = 1.0
    sentence_weight: NonNegative = 10.0
    node_mean: bool = False
    phrase_scale: NonNegative = 0.3
    sharpening: Share = 0.0
    penalty: Penalty | None = None
    balance: bool = False

    vectors: NameOrPath | None = None
    vector_scale: NonNegative = 1.0
    word_scale: NonNegative = 0.01
    prefixes: bool = True

    optimizer: Literal["adam", "lbfgs"] = "adam"
    l2: NonNegative = 1e-4
    word_l2: NonNegative | None = None
    label_l2: NonNegative | None = None
    iterations: Epochs = 20
    batch_words: Annotated[int, Field(ge=64, le=65_536)] = 1024
    learning_rate: NonNegative = 0.003
    label_learning_rate: NonNegative = 0.003
    word_learning_rate: NonNegative = 0.05
    damping: Damping = 1.0
    dropout: Dropout = 0.7
    word_dropout: Dropout = 0.1


PRESETS = {
    "votes": Settings(epochs=8, word_weight=20.0, sharpening=0.7, damping=1e4, word_learning_rate=0.1, dropout=0.2),
    # As the authors' released code has it, unlike their text. benchmarks/autoencoder_ablation.py weighs each change.
    "paper": Settings(
        dim=50,
        reconstruction="mean",
        word_weight=2.0,
        sentence_weight=0.0,
        node_mean=True,
        phrase_scale=1.0,
        penalty=3.0,
        word_scale=0.03,
        prefixes=False,
        optimizer="lbfgs",
        epochs=2,
        l2=1e-5,
        word_l2=4e-4,
        label_l2=1e-7,
    ),
}
