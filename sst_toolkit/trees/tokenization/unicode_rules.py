"""Sentences and words of any language, by ICU: Unicode's rules, with dictionaries for scripts without spaces."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from types import ModuleType

from sst_toolkit.errors import SstError
from sst_toolkit.trees.tokenization.markup import PARAGRAPH, PlainText
from sst_toolkit.trees.tokenization.sentences import Sentence
from sst_toolkit.trees.tokenization.web import ADDRESS, EMOTICON

_ALPHABETS = r"[0-9A-Za-z\u00c0-\u052f\u1e00-\u1fff]"
# ICU would cut these at every mark.
_KEPT = rf"""(?<!\S)[#@]\w{{1,30}}(?=[\s.,!?]|$) | (?a:{ADDRESS}) | {EMOTICON} | [!?！？]{{2,}} | [.。…]{{2,}}
    | (?<!{_ALPHABETS}) {_ALPHABETS}++ (?:-{_ALPHABETS}++)+ (?![\u0300-\u036f'’]|[.,]\d)"""
# And it would leave an article on its noun, as in "l'homme".
_ELISION = r"\b (?i:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll) ['’] (?=\w)"
_ELIDING = frozenset(["ca", "fr", "it"])
# ICU's lists of abbreviations lack initials, and ordinals such as the German "am 3. Mai".
_INITIAL_OR_ORDINAL = re.compile(r"(?<![\w'’/,:-])(?:[A-ZÀ-Þ]|\d\d?)\. *$")
_ORDINALS_WITH_STOP = frozenset(
    ["cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "sk", "sl", "sr", "tr"]
)


def load_icu() -> ModuleType:
    try:
        import icu4py.breakers
        import icu4py.locale
    except ImportError as error:
        hint = 'Install the extra with `pip install ".[languages]"`, or split the text yourself and pass --tokenized.'
        raise SstError("languages other than English need the package icu4py", hint=hint) from error
    return icu4py


def split_by_icu(plain: PlainText, language: str) -> list[Sentence]:
    spans = list(_word_spans(plain.text, language))
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    sentences: list[tuple[int, int]] = []
    first, paragraph_start = 0, True
    for boundary, ends_paragraph in _sentence_ends(plain.text, language):
        last = bisect_right(ends, boundary)
        if first < last:
            # Marks and emoji with no word after them are no sentence of their own.
            if not paragraph_start and not any(map(str.isalnum, plain.text[starts[first] : ends[last - 1]])):
                first = sentences.pop()[0]
            sentences.append((first, last))
            first, paragraph_start = last, False
        paragraph_start |= ends_paragraph
    return [_sentence(plain, spans[first:last]) for first, last in sentences]


def _sentence(plain: PlainText, spans: list[tuple[int, int]]) -> Sentence:
    """A full stop with more words to come in its sentence is an abbreviation's, and goes back onto it."""
    text = plain.text
    last_word = max((start for start, _ in spans if text[start].isalnum()), default=0)
    starts: list[int] = []
    ends: list[int] = []
    for start, end in spans:
        if starts and text[start : end + 1] == ". " and start < last_word and text[start - 1].isalnum():
            ends[-1] = end
        else:
            starts.append(start)
            ends.append(end)
    return plain.sentence([text[start:end] for start, end in zip(starts, ends, strict=True)], starts, ends)


def _word_spans(text: str, language: str) -> Iterator[tuple[int, int]]:
    pattern = re.compile(f"{_ELISION} | {_KEPT}" if language.partition("-")[0] in _ELIDING else _KEPT, re.VERBOSE)
    kept = {match.start(): match.end() for match in pattern.finditer(text)}
    masked = pattern.sub(lambda match: "\n" * len(match[0]), text).replace(" ", "\n")
    # ICU's own offsets count UTF-16 units, so the pieces' lengths are added up instead. It always cuts around "\n".
    start = 0
    for piece in load_icu().breakers.WordBreaker(masked, language):
        if start in kept:
            yield start, kept[start]
        elif not piece.isspace():
            yield start, start + len(piece)
        start += len(piece)


def _sentence_ends(text: str, language: str) -> Iterator[tuple[int, bool]]:
    """Where each sentence ends, and whether its paragraph does too."""
    pieces = list(load_icu().breakers.SentenceBreaker(text, f"{language}@ss=standard"))
    for piece, end in zip(pieces, accumulate(map(len, pieces)), strict=True):
        short = _INITIAL_OR_ORDINAL.search(piece[-8:])
        goes_on = short and (short[0][0].isalpha() or language.partition("-")[0] in _ORDINALS_WITH_STOP)
        if end == len(text) or not goes_on:
            yield end, piece.endswith(PARAGRAPH)
