"""The recursive models' settings: defaults chosen on SST's validation split, and the papers' own."""

from dataclasses import dataclass, replace

from sst_models.training.bounds import check_bounds

_CHOICES = {"task": ("fine", "binary", "soft"), "optimizer": ("adam", "adagrad")}
_SHARE = 0, 0.99
_LIMITS = {
    "epochs": (1, 100_000),
    "min_epochs": (1, 100_000),
    "dim": (1, 1024),
    "word_dim": (1, 8192),
    "batch_tokens": (8, 16_384),
    "word_damping": (1e-12, 1e6),
    "dropout": _SHARE,
    "output_dropout": _SHARE,
    "averaging": (0, 1),
    "smoothing": _SHARE,
    "length_weight": (0, 2),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults of the RNTN, and of a user's own cell. docs/models.md explains each setting."""

    epochs: int | None = None
    min_epochs: int = 8
    min_updates: int = 400
    seed: int = 1
    task: str = "fine"

    dim: int = 32
    word_dim: int | None = None
    lowercase: bool = True
    word_scale: float = 0.01
    vectors: str | None = None
    vector_scale: float = 0.4
    extra_words: int = 30_000

    batch_tokens: int = 528
    optimizer: str = "adam"
    learning_rate: float = 0.002
    tensor_learning_rate: float = 0.0005
    word_learning_rate: float = 0.1
    word_damping: float = 1e-4
    clip: float = 5.0
    averaging: float = 0.4

    l2: float = 0.0
    tensor_l2: float = 0.2
    word_l2: float = 0.003
    dropout: float = 0.25
    output_dropout: float = 0.0
    word_dropout: float = 1.0
    length_weight: float = 0.25
    smoothing: float = 0.1

    def __post_init__(self) -> None:
        check_bounds(self, limits=_LIMITS, choices=_CHOICES)


@dataclass(frozen=True, kw_only=True)
class RNNSettings(Settings):
    learning_rate: float = 0.003
    averaging: float = 0.2
    word_l2: float = 0.0
    dropout: float = 0.35
    word_dropout: float = 0.25


@dataclass(frozen=True, kw_only=True)
class MVRNNSettings(Settings):
    dim: int = 20
    averaging: float = 0.2
    word_l2: float = 0.001
    dropout: float = 0.3
    word_dropout: float = 0.25


@dataclass(frozen=True, kw_only=True)
class TreeLSTMSettings(Settings):
    dim: int = 150
    word_dim: int | None = 300
    learning_rate: float = 0.003
    word_learning_rate: float = 0.06
    word_l2: float = 0.001
    dropout: float = 0.5
    output_dropout: float = 0.1
    word_dropout: float = 0.0
    smoothing: float = 0.03


SETTINGS: dict[str, type[Settings]] = {
    "rnn": RNNSettings,
    "mvrnn": MVRNNSettings,
    "rntn": Settings,
    "treelstm": TreeLSTMSettings,
}

# Neither paper uses this package's own aids to training.
_PLAIN = Settings(
    optimizer="adagrad",
    lowercase=False,
    word_damping=1e-8,
    clip=1e9,
    averaging=0,
    dropout=0,
    word_dropout=0,
    length_weight=0,
    smoothing=0,
)
# Socher et al. (2013) give ranges only; the rates and penalties are the defaults of their code in CoreNLP.
_SOCHER = replace(
    _PLAIN,
    min_epochs=40,
    dim=25,
    word_scale=1e-4 / 3**0.5,
    learning_rate=0.01,
    tensor_learning_rate=0.01,
    word_learning_rate=0.01,
    l2=0.001,
    tensor_l2=0.001,
    word_l2=0.0001,
)
_TAI = replace(
    _PLAIN,
    min_epochs=10,
    dim=150,
    word_dim=300,
    batch_tokens=490,
    learning_rate=0.05,
    # With a damping of 1, AdaGrad on the words is close to the paper's plain gradient descent.
    word_learning_rate=0.1,
    word_damping=1,
    l2=0.0001,
    word_l2=0,
    output_dropout=0.5,
)
PRESETS = {name: {"paper": _TAI if name == "treelstm" else _SOCHER} for name in SETTINGS}
