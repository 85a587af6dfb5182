"""English tokens in the conventions of the Penn Treebank and SST, for one run of characters between spaces."""

import re
from functools import lru_cache

from sst_toolkit.trees.escapes import unescape
from sst_toolkit.trees.tokenization.web import ADDRESS, EMOJI, EMOTICON, PICTOGRAPHS

Piece = tuple[str, int, int]
"""A token, and its start and end in the run."""

UNDIRECTED_QUOTE = '"'
FUSED_WORDS = frozenset(
    spell(word)
    for word in ("cannot", "gimme", "gonna", "gotta", "lemme", "wanna")
    for spell in (str.lower, str.title, str.upper)
)

_APOSTROPHES = "'‘’´`′ʼ\x92"
_DOUBLE_QUOTES = {'"': UNDIRECTED_QUOTE, "“": "``", "„": "``", "«": "``", "”": "''", "»": "''"}
_SPELLINGS = {"…": "...", "—": "--", "–": "--", "‘": "'", "’": "'", "´": "'", "′": "'", "ʼ": "'", "\x92": "'"}
_TO_APOSTROPHE = str.maketrans(dict.fromkeys(_APOSTROPHES, "'"))
# After a full stop with no space, these words show a new sentence even in lower case; "node.js" stays whole.
_OPENERS = """after all also and anyway as at awesome bad best but did do does don even excellent for good great he her
    highly his how however i if it its just love maybe my nice no not now of on once one only or our overall please
    really she so still thank thanks that the their then there these they this those very was we well what when which
    while why will with worst would you your"""
_BRACKET_ESCAPE = r"(?i:-[lr][rsc]b-)"
_LETTER = rf"""[^\s.,:;!?@#$%&*()\[\]{{}}<>…\-\u2012-\u2015"“„«”»{_APOSTROPHES}{PICTOGRAPHS}\\]"""
_GLUED_STOP = rf"""(?<![^\W\d_]\.[^\W\d_]) (?<!www) (?:(?<=\w\w)|(?<=\d)|(?<!\w)) \.
    (?= (?!(?:Com|Net|Org|Edu|Gov)\b) [A-Z](?:[a-z]|[{_APOSTROPHES}]|$) (?<!Ph\.D)
      | https?://
      | (?i:{"|".join(_OPENERS.split())}) (?:[,!?{_APOSTROPHES}]|$) )"""
_TOKEN = re.compile(
    rf"""(?P<kept> {ADDRESS} | {EMOTICON} | {EMOJI} | \b[A-Z]{{1,4}}&[A-Z]{{1,4}}\b
        | [!?]+ | \*{{2,}} | -{{2,}} (?![lrLR][rscRSC][bB]-) | \.{{2,}} | ``? | '' )
    | (?P<escape> {_BRACKET_ESCAPE} | (?:\\\*)+ )
    | (?P<stop> {_GLUED_STOP} )
    | (?P<word>
        (?: (?<!\w) [{_APOSTROPHES}] (?=(?i:\d0s|\d\ds?|s|m|d|re|ve|ll|n|em|til|tis|twas|cause)\b) )?
        (?: {_LETTER}++
          | [,:](?=\d)
          | (?!{_BRACKET_ESCAPE}) -(?!-(?![lrLR][rscRSC][bB]-))
          | \\(?!\*)
          | (?!{_GLUED_STOP}) \.(?={_LETTER}|-(?!-)|[,:;](?![-()])|[{_APOSTROPHES}]s\b)
          | (?<=[\w.]) [{_APOSTROPHES}] (?=\w)
        )++ )
    | (?s:.)""",
    re.VERBOSE,
)
_CLITIC = re.compile(r"(?<=[^'])(?:'(?:s|m|d|ll|re|ve)|n't)$|(?<=^'t)(?:is|was)$|(?<=^d)'ye$|(?<=^more)'n$", re.I)
_MOST_CLITICS = 3
_LONGEST_CACHED = 40


def split_run(run: str) -> tuple[Piece, ...]:
    """The tokens of a run. A last full stop is always one: only the sentence can tell an abbreviation."""
    return _split_cached(run) if len(run) <= _LONGEST_CACHED else _split(run)


def _split(run: str) -> tuple[Piece, ...]:
    pieces: list[Piece] = []
    for match in _TOKEN.finditer(run):
        token, (start, end) = match[0], match.span()
        if match.lastgroup == "word":
            pieces += _split_word(token.translate(_TO_APOSTROPHE), start)
        elif match.lastgroup == "escape":
            pieces.append((unescape(token.upper()), start, end))
        elif token in _DOUBLE_QUOTES:
            pieces.append((_direct_quote(run, start), start, end))
        elif token in _APOSTROPHES and run[end : end + 1].isalnum() and run[start - 1 : start] in '(["“':
            pieces.append(("`", start, end))
        else:
            pieces.append((_SPELLINGS.get(token, token), start, end))
    return tuple(pieces)


_split_cached = lru_cache(maxsize=1 << 16)(_split)


def _split_word(word: str, start: int) -> list[Piece]:
    cuts = [len(word)]
    while len(cuts) <= _MOST_CLITICS and "'" in word and (clitic := _CLITIC.search(word, 0, cuts[0])):
        cuts.insert(0, clitic.start())
    if word[: cuts[0]] in FUSED_WORDS:
        cuts.insert(0, 3)
    return [(unescape(word[left:right]), start + left, start + right) for left, right in zip([0, *cuts], cuts)]  # noqa: B905


def _direct_quote(run: str, index: int) -> str:
    """A quote opens or closes by the side on which it touches a word, as languages point them either way."""
    could_open, could_close = run[index - 1 : index] in "([{`", run[index + 1 : index + 2] in ".,;:!?)]}"
    if could_open == could_close:
        return _DOUBLE_QUOTES[run[index]]
    return "``" if could_open else "''"
