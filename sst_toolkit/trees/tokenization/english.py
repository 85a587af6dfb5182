"""English sentences: which full stops end one, and what trails after the end."""

import re

from sst_toolkit.trees.tokenization.english_words import FUSED_WORDS, UNDIRECTED_QUOTE, split_run
from sst_toolkit.trees.tokenization.markup import PARAGRAPH, PlainText
from sst_toolkit.trees.tokenization.sentences import Sentence
from sst_toolkit.trees.tokenization.web import EMOJI, EMOTICON


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These end a sentence only before one of `_STARTERS` with a capital.
_ABBREVIATIONS = _words("""mr mrs ms dr prof rev gen gov sen rep lt col sgt capt st mt ft jr sr bros inc ltd co corp
    dept univ ave blvd vs etc cf approx vol ph.d jan feb aug sept oct nov dec messrs mme mlle esp incl viz""")
# These are also words or units, so they end a sentence before any capital.
_SHORT_FORMS = _words(
    "al appt apt asst avg est feat govt hr hrs lb lbs max min mins misc oz pkg qty rd tbsp tsp yr yrs"
)
_BEFORE_NUMBERS = _words("no nos nr fig figs pp ch chap sec art ep pt ver ext tel rs mar apr jun jul sep")
_STARTERS = _words("""a after also an and but he his however i if in it its my our overall she that the then there these
    they this unfortunately we what when you""")
_DOTTED = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]")
_NUMBER = re.compile(r"-?[.,]?\d[\d,.-]*")
_SPACED_ELLIPSIS = re.compile(r"\.(?: +\.){2,}")
_SYMBOL = re.compile(f"{EMOTICON} | {EMOJI}", re.VERBOSE)
_CLOSERS = _words("'' ' ) ] }")
_ENDINGS = ".!?"
_NEEDS_CONTEXT = _ENDINGS + UNDIRECTED_QUOTE + "`'" + PARAGRAPH


def split_english(plain: PlainText) -> list[Sentence]:
    if ". ." in plain.text:
        plain = plain.replace(_SPACED_ELLIPSIS, lambda _: "...")
    tokens = _Tokens(plain)
    return [plain.sentence(*tokens.between(first, last)) for first, last in tokens.sentence_spans()]


class _Tokens:
    """A text's tokens, with each last full stop still apart from its word."""

    def __init__(self, plain: PlainText) -> None:
        self._plain = plain
        tokens: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        self._marks: list[int] = []
        position = 0
        for run in plain.text.split(" "):
            if run.isalpha() and run.isascii() and run not in FUSED_WORDS:
                tokens.append(run)
                starts.append(position)
                ends.append(position + len(run))
            else:
                for token, start, end in split_run(run):
                    if token[0] in _NEEDS_CONTEXT:
                        self._marks.append(len(tokens))
                    tokens.append(token)
                    starts.append(position + start)
                    ends.append(position + end)
            position += len(run) + 1
        self._tokens, self._starts, self._ends = tokens, starts, ends
        self._inner_stops: set[int] = set()

    def sentence_spans(self) -> list[tuple[int, int]]:
        self._direct_quotes()
        spans, first, decided = [], 0, 0
        for index in self._marks:
            token = self._tokens[index]
            if token == PARAGRAPH:
                spans.append((first, index))
                first = index + 1
            elif index >= decided and not token.strip(_ENDINGS):
                decided = self._past_trailers(index)
                if not self._at(decided) or self._ends_sentence(index, first, decided):
                    spans.append((first, decided))
                    first = decided
        return [(start, end) for start, end in [*spans, (first, len(self._tokens))] if start < end]

    def between(self, first: int, last: int) -> tuple[list[str], list[int], list[int]]:
        """A sentence's tokens, starts and ends, with abbreviations made whole."""
        if not self._inner_stops:
            return self._tokens[first:last], self._starts[first:last], self._ends[first:last]
        tokens: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        for index in range(first, last):
            if tokens and index in self._inner_stops:
                tokens[-1] += "."
                ends[-1] = self._ends[index]
            else:
                tokens.append(self._tokens[index])
                starts.append(self._starts[index])
                ends.append(self._ends[index])
        return tokens, starts, ends

    def _at(self, index: int) -> str:
        """A token, or "" past the end of the paragraph."""
        return self._tokens[index] if index < len(self._tokens) and self._tokens[index] != PARAGRAPH else ""

    def _touches_previous(self, index: int) -> bool:
        return index > 0 and self._starts[index] == self._ends[index - 1]

    def _direct_quotes(self) -> None:
        """Straight quotes that touch a word on both sides or on neither open and close in turn."""
        is_open = False
        for index in self._marks:
            if self._tokens[index] == UNDIRECTED_QUOTE:
                self._tokens[index] = "''" if is_open else "``"
            if self._tokens[index] in ("``", "''", PARAGRAPH):
                is_open = self._tokens[index] == "``"

    def _past_trailers(self, index: int) -> int:
        """Where the next sentence would start: past closing quotes and brackets, more endings, and emoticons."""
        end = index + 1
        while (token := self._at(end)) and (token in _CLOSERS or not token.strip(_ENDINGS) or _SYMBOL.fullmatch(token)):
            end += 1
        # Marks with no word after them, such as a row of stars, are no sentence of their own.
        rest = end
        while (token := self._at(rest)) and token.strip(_ENDINGS) and not any(map(str.isalnum, token)):
            rest += 1
        return end if token else rest

    def _ends_sentence(self, index: int, first: int, following: int) -> bool:
        """Whether the ending at `index` closes the sentence that starts at `first`. Notes an abbreviation's stop."""
        token, after = self._tokens[index], self._tokens[following]
        is_lower, is_glued = after[0].islower(), self._touches_previous(following)
        if token == "." and self._touches_previous(index) and self._is_abbreviation(index, first, following):
            self._inner_stops.add(index)
            if not any(self._tokens[later] in _ENDINGS for later in range(index + 1, following)):
                return False
        if after in (",", ";", ":") or (index == first and token != "."):
            return False
        last = self._tokens[following - 1]
        if last.startswith(".."):
            is_spaced = " " in self._plain.as_written(self._starts[following - 1], self._ends[following - 1])
            return not is_glued and (self._starts_sentence(following) or (is_spaced and after[0].isupper()))
        if token != "." and (is_glued or last in _CLOSERS):
            return after[0].isupper() if is_glued else not is_lower
        return True

    def _is_abbreviation(self, stop: int, first: int, following: int) -> bool:
        word, after = self._tokens[stop - 1].lower(), self._tokens[following]
        if not word[-1].isalnum():
            return False
        if word.rpartition("-")[2] in _ABBREVIATIONS or _DOTTED.fullmatch(word) or (len(word) == 1 and word.isalpha()):
            return not self._starts_sentence(following)
        if _NUMBER.fullmatch(word):
            is_list_number = stop - 1 == first and len(word) <= 2
            return is_list_number or (after[0].islower() and not after.startswith("http"))
        if word in _SHORT_FORMS:
            return not after[0].isupper() or self._tokens[max(stop - 2, 0)] == "("
        return word in _BEFORE_NUMBERS and after[0].isdigit()

    def _starts_sentence(self, index: int) -> bool:
        word = self._tokens[index]
        is_initial = len(word) == 1 and self._at(index + 1) == "."
        return word[0].isupper() and word.lower() in _STARTERS and not is_initial
