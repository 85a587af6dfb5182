"""A user's sentiment lexicon: a table with a `word` and a `category` column."""

from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath
from sst_toolkit.io.tables import read_table

_WORD = ("word", "term", "token")
_CATEGORY = ("category", "label", "sentiment", "polarity", "emotion")
_LAYOUT = "A lexicon is a table with the header word,category and a row for each category of each word."


def read_lexicon(path: StrPath) -> dict[str, list[str]]:
    """Each lower-cased word's categories."""
    table = read_table(path, expect=_WORD + _CATEGORY)
    columns = table.column(*_WORD, hint=_LAYOUT), table.column(*_CATEGORY, hint=_LAYOUT)
    lexicon: dict[str, set[str]] = {}
    for row, cells in enumerate(zip(*columns, strict=True)):
        word, category = (cell.strip().lower() for cell in cells)
        if not word or not category:
            raise table.error(row, f"this row has no {'category' if word else 'word'}", _LAYOUT)
        if len(word.split()) > 1:
            raise table.error(row, f"{excerpt(word)} is more than one word", "Remove the row: only single words match.")
        lexicon.setdefault(word, set()).add(category)
    if not lexicon:
        raise SstError("the lexicon has no rows", path=path, hint=_LAYOUT)
    return {word: sorted(categories) for word, categories in lexicon.items()}
