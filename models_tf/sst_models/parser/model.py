"""A trained parser: token lists in, binary trees out."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64

from sst_models.parser.chart import best_spans, span_marginals
from sst_models.parser.features import FeatureIndex
from sst_models.parser.graphs import single_threaded
from sst_models.parser.pieces import cut_into_pieces
from sst_models.parser.scorer import SpanScorer
from sst_models.training.checkpoints import SavedModel, read_model
from sst_toolkit import arrays
from sst_toolkit.errors import SstError
from sst_toolkit.trees.corpus import Corpus

_SHIPPED = Path(__file__).parents[1] / "shipped" / "parser"
# Large batches make the best use of a core, and small ones let a short input use several.
_BATCH_TOKENS = (1024, 16384)
_CHART_TOKENS = 2048


class SpanParser:
    """Gives each sentence the tree with the most correct spans in expectation, whatever else is parsed with it.

    Attributes:
        fingerprint: A hash of its weights.
        name: What a treebank's card calls it.
        language: The language that it was trained on, if that is known.
    """

    def __init__(self, saved: SavedModel, *, is_shipped: bool = False, threads: int | None = None) -> None:
        self._features = FeatureIndex(saved.vocabulary)
        self._scorer = SpanScorer(saved.weights, layers=saved.settings["layers"])
        self._threads = threads
        self.fingerprint = xxh3_64(
            b"".join(saved.weights[name].tobytes() for name in sorted(saved.weights))
        ).hexdigest()
        self.name = "built-in" if is_shipped else self.fingerprint
        self.language = "en" if is_shipped else None

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Corpus:
        # Sentences such as "Love it !" come again and again, and are parsed once.
        distinct: dict[tuple[str, ...], int] = {}
        for number, tokens in enumerate(sentences):
            if isinstance(tokens, str) or not tokens:
                raise SstError(f"sentence {number + 1} is not a list of tokens", hint="Give each at least one token.")
        copy_of = np.array([distinct.setdefault(tuple(tokens), len(distinct)) for tokens in sentences], np.int64)
        start, end = self._spans(list(distinct))
        node_counts = np.array([2 * len(tokens) - 1 for tokens in distinct], np.int64)
        nodes = arrays.ranges(arrays.offsets_of(node_counts)[copy_of], node_counts[copy_of])
        return Corpus.from_spans(sentences, start[nodes], end[nodes])

    def _spans(self, sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """The start and end of every node, tree by tree in post-order."""
        pieces: list[Sequence[str]] = []
        origins, joins = [], []
        for number, tokens in enumerate(sentences):
            spans, joining = cut_into_pieces(tokens)
            pieces += [tokens[start:end] for start, end in spans]
            origins += [(number, start) for start, _ in spans]
            joins += [(number, *span) for span in joining]

        piece_sentence, piece_start = np.array(origins, np.int64).reshape(-1, 2).T
        found = [np.array(joins, np.int64).reshape(-1, 3).T]
        lengths = np.array([len(piece) for piece in pieces])
        # Arrow's count follows the process's share of the cores, which an executor's worker sets to one.
        threads = self._threads or pa.cpu_count()
        batch_tokens = int(np.clip(lengths.sum() // threads, *_BATCH_TOKENS))
        batches = list(batches_by_length(lengths, batch_tokens))
        with single_threaded(), ThreadPoolExecutor(threads) as pool:
            # In a Ray worker each new thread lands in another of malloc's arenas, which all keep their memory.
            run = pool.map if threads > 1 else map
            parsed = run(self._parse, ([pieces[index] for index in batch] for batch in batches))
            for batch, (row, start, end) in zip(batches, parsed, strict=True):
                piece = batch[row]
                found.append(np.stack([piece_sentence[piece], start + piece_start[piece], end + piece_start[piece]]))
        sentence, start, end = np.hstack(found)
        post_order = np.lexsort((-start, end, sentence))
        return start[post_order], end[post_order]

    def score(self, corpus: Corpus) -> dict[str, Any]:
        """Unlabelled bracket F1 and the share of wholly right trees; see `compare_brackets`."""
        return compare_brackets(corpus, self(corpus.token_lists()))

    def _parse(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Rows of sentence, start and end [3, nodes], for sentences that come longest first."""
        lengths = np.array([len(sentence) for sentence in sentences])
        states = self._scorer.read(self._features.encode(sentences), lengths)
        found = []
        # The LSTM skips padding and gains from a large batch. A chart pays for padding with the cube of its length.
        for rows in batches_by_length(lengths, _CHART_TOKENS):
            first, own_lengths = rows[0], lengths[rows]
            scores = self._scorer.scores(states[: own_lengths[0] + 2, first : first + len(rows)])
            _, marginals = span_marginals(scores, own_lengths)
            spans = best_spans(np.broadcast_to(marginals[0] + marginals[1], marginals.shape), own_lengths)
            spans[0] += first
            found.append(spans)
        return np.hstack(found)


def load_parser(path: str | Path | None = None, *, threads: int | None = None) -> SpanParser:
    """Load a folder from `sst train parser`, or else the parser that ships with the package.

    It parses on every core, unless `threads` says how many.
    """
    folder = _SHIPPED if path is None else Path(path)
    saved = read_model(folder)
    if saved.kind != "parser":
        hint = "Give a folder from `sst train parser`."
        raise SstError(f"this model is not a parser: its kind is {saved.kind}", path=folder, hint=hint)
    return SpanParser(saved, is_shipped=path is None, threads=threads)


def compare_brackets(gold: Corpus, parsed: Corpus) -> dict[str, Any]:
    """Compare two sets of trees over the same tokens, leaving out the spans that every tree has: root and words.

    Both have n - 2 such spans for n tokens, so precision, recall and F1 are one number, pooled over the corpus.
    It is None if no sentence has three tokens.
    """
    inner = (gold.node_length > 1) & (gold.node_length < gold.tree_length[gold.node_tree])
    missed = ~np.isin(_span_keys(gold), _span_keys(parsed))
    return {
        "bracket_f1": float(1 - missed[inner].mean()) if inner.any() else None,
        "exact_match": 1 - len(np.unique(gold.node_tree[missed])) / max(len(gold), 1),
        "sentences": len(gold),
        "brackets": int(inner.sum()),
    }


def batches_by_length(lengths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """Indices of sentences of like length, at most `tokens` a batch once padded, but at least one sentence."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        batch, order = np.split(order, [max(1, tokens // (int(lengths[order[0]]) + 2))])
        yield batch


def _span_keys(corpus: Corpus) -> np.ndarray:
    first_token = corpus.token_offsets[corpus.node_tree] + corpus.node_start
    return first_token << 20 | corpus.node_length
