"""The baselines' settings; docs/baselines.md explains each."""

from dataclasses import dataclass

from sst_models.training.bounds import check_bounds


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 1

    def __post_init__(self) -> None:
        check_bounds(self, limits={"penalty": (1e-6, 1e6), "dim": (1, 1024)})


@dataclass(frozen=True, kw_only=True)
class FittedSettings(Settings):
    penalty: float | None = None


@dataclass(frozen=True, kw_only=True)
class LexiconSettings(FittedSettings):
    lexicon: str | None = None


@dataclass(frozen=True, kw_only=True)
class VectorSettings(FittedSettings):
    vectors: str | None = None
    dim: int = 100
