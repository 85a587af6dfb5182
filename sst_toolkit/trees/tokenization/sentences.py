"""What every set of token rules gives."""

from typing import NamedTuple


class Sentence(NamedTuple):
    """A sentence of a text. Offsets count characters of that whole text, as it was written.

    Attributes:
        text: The sentence as it was written, markup included.
        start: Where it starts.
        tokens: Its tokens. One may be spelled otherwise than the characters it stands for: `&` for `&amp;`.
        token_start: Where each token starts.
        token_end: One past each token's last character.
    """

    text: str
    start: int
    tokens: list[str]
    token_start: list[int]
    token_end: list[int]
