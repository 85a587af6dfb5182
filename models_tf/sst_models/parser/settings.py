"""The parser's size and how it is trained."""

from typing import Annotated

from pydantic import Field

from sst_models.training.settings import BaseSettings, Count, Dropout, Epochs, Share, Size, declare


@declare
class Settings(BaseSettings):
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

    epochs: Epochs = 34
    seed: Count = 0
    layers: Annotated[int, Field(ge=1, le=8)] = 3
    embedding_size: Size = 80
    hidden_size: Size = 128
    edge_size: Size = 128
    max_features: Count = 20_000
    batch_tokens: Annotated[int, Field(ge=1, le=20_000)] = 700
    learning_rate: Share = 0.005
    weight_decay: Share = 0.2
    dropout: Dropout = 0.33
    recurrent_dropout: Dropout = 0.25
    word_dropout: Dropout = 0.6
    feature_dropout: Dropout = 0.07
    lower_case: Share = 0.15
    guessing: Share = 0.15
