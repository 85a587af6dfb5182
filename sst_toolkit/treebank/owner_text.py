"""The parts of a card that belong to the owner: kept as typed, and free of anything that may name a person."""

import re
from pathlib import PurePath

OWN_KEY = "sst_toolkit"
# One of our top-level keys, with the indented lines and list items that make up its value.
_OUR_BLOCK = re.compile(rf"""(?m)^["']?(?:{OWN_KEY}|configs|dataset_info)["']?[ \t]*:.*\n(?:\n*(?:[ \t]|-\s).*\n)*""")

_COMMON_WORD = (
    "train|training|dev|valid|validation|test|all|new|more|extra|part|batch|round|data|dataset|corpus|sample|source"
    "|trees?|texts?|reviews?|sentences?|documents?|phrases?|comments?|tweets?|labels?|ids?|votes|files?|sst|rt|of"
    "|polarity|pos|neg|positive|negative|neutral|sentiment|dictionary|split|original|snippets|sostr|stree"
)
_FORMAT = "txt|csv|tsv|jsonl?|xlsx|parquet|ptb|mrg|conllu|gz|zip|bz2|xz"
_IMPERSONAL = re.compile(
    rf"(?:[\d,]+ files|(?:(?:{_COMMON_WORD})[\d_. -]{{0,7}})+(?:(?:{_FORMAT})\.?)*)", re.IGNORECASE
)
_LONGEST_NAME = 40


def owner_yaml(front_matter: str) -> str:
    """The front matter without the keys that every change rewrites. Comments, quotes and order stay."""
    return _OUR_BLOCK.sub("", front_matter)


def public_name(file_name: str) -> str:
    """A source's name for the card. Files get named after whoever filled them in, so only everyday names are shown.

    >>> public_name("train-2.csv"), public_name("w1@example.org.csv")
    ('train-2.csv', 'file.csv')
    """
    if len(file_name) <= _LONGEST_NAME and _IMPERSONAL.fullmatch(file_name):
        return file_name
    suffix = PurePath(file_name).suffix
    return "file" + (suffix if re.fullmatch(_FORMAT, suffix[1:], re.IGNORECASE) else "")
