"""The two spellings of a token: as people write it, and as a leaf of a Penn Treebank tree."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from sst_toolkit.arrays import string_buffers

NO_BREAK_SPACE = "\u00a0"
_UNESCAPED = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "\\/": "/",
    "\\*": "*",
}
_ESCAPED = {"(": "-LRB-", ")": "-RRB-"}
_ESCAPE = re.compile("|".join(map(re.escape, _UNESCAPED)))


def unescape(text: str) -> str:
    r"""`-LRB-` becomes `(`, and `1\/2` becomes `1/2`."""
    return _ESCAPE.sub(lambda match: _UNESCAPED[match[0]], text)


def unescape_all(leaves: pa.Array) -> pa.Array:
    return _replace_all(leaves, _UNESCAPED)


def escape_all(tokens: pa.Array) -> pa.Array:
    """Escape round brackets, the only characters of a token that would break a tree."""
    return _replace_all(tokens, _ESCAPED)


def bare_brackets(leaves: pa.Array) -> pa.Array:
    """The spelling of SST's release files: round brackets as they are, other escapes kept."""
    return _replace_all(leaves, {escaped: bare for bare, escaped in _ESCAPED.items()})


def _replace_all(texts: pa.Array, replacements: dict[str, str]) -> pa.Array:
    data = string_buffers(texts)[0].tobytes()
    for old, new in replacements.items():
        if old.encode() in data:
            texts = pc.replace_substring(texts, old, new)
    return texts
