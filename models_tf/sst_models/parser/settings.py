"""The parser's size and how it is trained."""

from dataclasses import dataclass

from sst_models.training.bounds import check_bounds

LONGEST_PIECE = 100
"""The most tokens in one chart, whose cost grows with their cube."""

_LIMITS = {
    "epochs": (1, 10_000),
    "layers": (1, 8),
    "batch_tokens": (1, 20_000),
    **dict.fromkeys(["embedding_size", "hidden_size", "edge_size"], (1, 1024)),
    **dict.fromkeys(["dropout", "recurrent_dropout", "word_dropout", "feature_dropout"], (0, 0.95)),
    **dict.fromkeys(["learning_rate", "weight_decay", "lower_case", "guessing"], (0, 1)),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Settings for `sst train parser`.

    Attributes:
        max_features: The most words, affixes and shapes that get an embedding.
        batch_tokens: Tokens in a batch, padding included.
        learning_rate: Adam's peak rate. It rises over the first 3% of training, then falls to zero in a line.
        word_dropout: A word seen n times is known by its affixes and shape alone with probability
            `word_dropout ** sqrt(n)`, which teaches the parser to place unknown words.
        lower_case: The share of sentences that are shown lower-cased.
        guessing: The weight of a second loss, for guessing each word from its neighbours. Brackets alone say
            too little about which words behave alike.
    """

    epochs: int = 34
    seed: int = 0
    layers: int = 3
    embedding_size: int = 80
    hidden_size: int = 128
    edge_size: int = 128
    max_features: int = 20_000
    batch_tokens: int = 700
    learning_rate: float = 0.005
    weight_decay: float = 0.2
    dropout: float = 0.33
    recurrent_dropout: float = 0.25
    word_dropout: float = 0.6
    feature_dropout: float = 0.07
    lower_case: float = 0.15
    guessing: float = 0.15

    def __post_init__(self) -> None:
        check_bounds(self, limits=_LIMITS)
