"""The token rules of format version 1, on NLTK. They build nothing now, but find the phrases that they made.

Votes were paid for under those phrases, so these rules must not change.
"""

import re
import unicodedata
from functools import cache
from typing import Any

from sst_toolkit.trees.escapes import unescape

_ABBREVIATIONS = """
    mr mrs ms dr prof rev gen gov sen rep lt col sgt capt st mt ft jr sr bros inc ltd co corp dept univ ave blvd
    vs etc e.g i.e cf approx vol a.m p.m u.s u.s.a u.k u.n l.a d.c n.y ph.d jan feb aug sept oct nov dec
"""
_SENTENCE_STARTERS = "a an and but he however i if in it my she that the there these they this we what when you"
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n|<br ?/?>", re.IGNORECASE)
# Terminal colour codes count as space.
_SPACES = re.compile(r"(?:\x1b\[[0-9;]{0,20}m|[\s\x00-\x20\u200b\ufeff])+")
# An ellipsis, or ! or ? inside quotes or brackets, ends a sentence only before a capital.
_WEAK_ENDING = re.compile(r"""(?:\. ?\.|[!?]["'”’)\]])$""")
_TYPOGRAPHY = str.maketrans(
    {
        "“": " `` ",
        "„": " `` ",
        "«": " `` ",
        "”": " '' ",
        "»": " '' ",
        "‘": "'",
        "’": "'",
        "…": "...",
        "—": "--",
        "–": "--",
    }
)
_OPENING_APOSTROPHE = re.compile(
    r"""(?<![^\s(\["])'(?=\w)(?!(?:\d0s|\d\d|s|m|d|re|ve|ll|n|em|til|tis|twas|cause)\b)""", re.I
)
_SPACED_ELLIPSIS = re.compile(r"\.(?: \.){2,}")
# What Stanford's tokenizer keeps in one piece and NLTK's does not.
_UNBREAKABLE = re.compile(
    r"""\bhttps?://[^\s<>"]*[\w/]
    | (?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64}){1,4}
    | (?<!\S)[:;]-?[()DP](?!\S)
    | (?<!\S)[#@][^\W\d]\w*
    | \b[A-Z]{1,4}&[A-Z]{1,4}\b
    | (?<!\w)'(?:\d\ds?|em|til|cause)\b
    | [!?]{2,} | \*{2,} | -{3,} | ''
    | [\U0001F000-\U0001FAFF☀-➿][\U0001F1E6-\U0001F1FF\U0001F3FB-\U0001F3FF\ufe0f]?
      (?:\u200d[\U0001F000-\U0001FAFF☀-➿][\U0001F3FB-\U0001F3FF\ufe0f]?)*""",
    re.VERBOSE,
)
# Stands for an unbreakable piece while NLTK works. `_SPACES` has removed any that the text held.
_PLACEHOLDER = "\x01"
_MAX_SPLIT_RUN = 1000
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_MAX_SPLIT_RUN},}}")


@cache
def _sentence_splitter() -> Any:
    from nltk.tokenize.punkt import PunktLanguageVars, PunktParameters, PunktSentenceTokenizer

    class CurlyQuotes(PunktLanguageVars):
        re_boundary_realignment = re.compile(r"""["'”’»)\]}]+?(?:\s+|(?=--)|$)""", re.MULTILINE)

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    parameters.sent_starters = set(_SENTENCE_STARTERS.split())
    return PunktSentenceTokenizer(parameters, lang_vars=CurlyQuotes())


@cache
def _word_splitter() -> Any:
    from nltk.tokenize.destructive import NLTKWordTokenizer

    return NLTKWordTokenizer()


def tokenize_text(text: str) -> list[str]:
    return [token for sentence in _split_sentences(text) for token in _tokenize(sentence)]


def _split_sentences(text: str) -> list[str]:
    """The sentences of a text, each as it was written. A blank line or `<br>` always ends one."""
    sentences = []
    for paragraph in _PARAGRAPH_BREAK.split(text):
        # Punkt is slow on long runs without a space, and no sentence ends inside one.
        masked = _LONG_RUN.sub(lambda run: "x" * (len(run[0]) - 1) + run[0][-1], paragraph)
        spans: list[tuple[int, int]] = []
        for start, end in _sentence_splitter().span_tokenize(masked):
            if spans and _continues(paragraph[max(spans[-1][1] - 3, 0) : spans[-1][1]], paragraph[start:end]):
                start = spans.pop()[0]
            spans.append((start, end))
        sentences += [paragraph[start:end].strip() for start, end in spans]
    return [sentence for sentence in sentences if _SPACES.sub("", sentence)]


def _continues(ending: str, piece: str) -> bool:
    if piece.startswith((".", ",")) or not any(character.isalnum() for character in piece):
        return True
    return piece[0].islower() and _WEAK_ENDING.search(ending) is not None


def _tokenize(sentence: str) -> list[str]:
    text = _SPACES.sub(" ", unicodedata.normalize("NFC", unescape(sentence))).translate(_TYPOGRAPHY)
    text = _SPACED_ELLIPSIS.sub("...", _OPENING_APOSTROPHE.sub("` ", text))
    text = _direct_quotes(text)
    kept = iter(_UNBREAKABLE.findall(text))
    # NLTK splits off a full stop only at the very end, bar closing quotes and brackets.
    text = re.sub(rf"(?<=\w)\.(?=[ \"')\]{_PLACEHOLDER}]*+$)", " . ", _UNBREAKABLE.sub(f" {_PLACEHOLDER} ", text))
    tokens = _word_splitter().tokenize(" ".join(text.split()))
    return [next(kept) if token == _PLACEHOLDER else token for token in tokens]


def _direct_quotes(text: str) -> str:
    """Turn each straight double quote into `` or '': by the side that it touches a word on, or else in turn."""
    is_open = False

    def direct(quote: re.Match[str]) -> str:
        nonlocal is_open
        before, after = text[max(quote.start() - 1, 0) : quote.start()], text[quote.end() : quote.end() + 1]
        could_open, could_close = before in " ([{`", after in " .,;:!?)]}"
        is_open = not is_open if could_open == could_close else could_open
        return " `` " if is_open else " '' "

    return re.sub('"', direct, text)
