"""The autoencoder's settings: defaults chosen on validation data, and the paper's own."""

from dataclasses import dataclass

from sst_models.training.bounds import check_bounds

_CHOICES = {"trees": ("greedy", "given"), "optimizer": ("adam", "lbfgs")}
_LIMITS = {
    "epochs": (1, 100_000),
    "iterations": (1, 100_000),
    "dim": (2, 1024),
    "alpha": (0, 1),
    "sharpening": (0, 1),
    "batch_words": (64, 65_536),
    "dropout": (0, 0.99),
    "word_dropout": (0, 0.99),
    "damping": (1e-12, 1e6),
    "penalty": (1e-6, 1e6),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/autoencoder.md explains each."""

    epochs: int = 4
    seed: int = 1

    dim: int = 48
    alpha: float = 0.2
    trees: str = "greedy"
    word_weight: float = 1.0
    sentence_weight: float = 10.0
    phrase_scale: float = 0.3
    sharpening: float = 0.0
    penalty: float | None = None

    vectors: str | None = None
    vector_scale: float = 1.0
    word_scale: float = 0.01
    prefixes: bool = True

    optimizer: str = "adam"
    l2: float = 1e-4
    iterations: int = 20
    batch_words: int = 1024
    learning_rate: float = 0.003
    label_learning_rate: float = 0.003
    word_learning_rate: float = 0.05
    damping: float = 1.0
    dropout: float = 0.7
    word_dropout: float = 0.1

    def __post_init__(self) -> None:
        check_bounds(self, limits=_LIMITS, choices=_CHOICES)


PRESETS = {
    "votes": Settings(epochs=8, word_weight=20.0, sharpening=0.7, damping=1e4, word_learning_rate=0.1, dropout=0.2),
    "paper": Settings(
        dim=100, alpha=0.2, optimizer="lbfgs", word_scale=0.1, word_weight=0.0, sentence_weight=0.0, prefixes=False
    ),
}
