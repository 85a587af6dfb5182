"""A trained parser: token lists in, binary trees out."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from sst_models.parser.chart import best_spans, span_marginals
from sst_models.parser.features import FeatureIndex
from sst_models.parser.pieces import cut_into_pieces
from sst_models.parser.scorer import SpanScorer
from sst_models.training.checkpoints import SavedModel, read_model
from sst_toolkit.errors import SstError
from sst_toolkit.trees.corpus import Corpus

_SHIPPED = Path(__file__).parents[1] / "shipped" / "parser"
_BATCH_TOKENS = 2048
_THREADS = min(4, os.cpu_count() or 1)


class SpanParser:
    """Gives each sentence the tree with the most correct spans in expectation, whatever else is parsed with it."""

    def __init__(self, saved: SavedModel) -> None:
        self._features = FeatureIndex(saved.vocabulary)
        self._scorer = SpanScorer(saved.weights, layers=saved.settings["layers"])
        self._libraries = ThreadpoolController()

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Corpus:
        pieces: list[Sequence[str]] = []
        origins, joins = [], []
        for number, tokens in enumerate(sentences):
            if isinstance(tokens, str) or not tokens:
                raise SstError(f"sentence {number + 1} is not a list of tokens", hint="Give each at least one token.")
            spans, joining = cut_into_pieces(tokens)
            pieces += [tokens[start:end] for start, end in spans]
            origins += [(number, start) for start, _ in spans]
            joins += [(number, *span) for span in joining]

        piece_sentence, piece_start = np.array(origins, np.int64).reshape(-1, 2).T
        found = [np.array(joins, np.int64).reshape(-1, 3).T]
        batches = list(batches_by_length(np.array([len(piece) for piece in pieces]), _BATCH_TOKENS))
        # A thread for each batch: BLAS's own threads wait on each other at every small product if a core is busy.
        with self._libraries.limit(limits=1, user_api="blas"), ThreadPoolExecutor(_THREADS) as pool:
            parsed = pool.map(self._parse, ([pieces[index] for index in batch] for batch in batches))
            for batch, (row, start, end) in zip(batches, parsed, strict=True):
                piece = batch[row]
                found.append(np.stack([piece_sentence[piece], start + piece_start[piece], end + piece_start[piece]]))
        sentence, start, end = np.hstack(found)
        post_order = np.lexsort((-start, end, sentence))
        return Corpus.from_spans(sentences, start[post_order], end[post_order])

    def score(self, corpus: Corpus) -> dict[str, Any]:
        """Unlabelled bracket F1 and the share of wholly right trees; see `compare_brackets`."""
        return compare_brackets(corpus, self(corpus.token_lists()))

    def _parse(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        lengths = np.array([len(sentence) for sentence in sentences])
        _, marginals = span_marginals(self._scorer(self._features.encode(sentences), lengths), lengths)
        either_side = marginals[0] + marginals[1]
        return best_spans(np.broadcast_to(either_side, marginals.shape), lengths)


def load_parser(path: str | Path | None = None) -> SpanParser:
    """Load a folder from `sst train parser`, or else the parser that ships with the package."""
    folder = _SHIPPED if path is None else Path(path)
    saved = read_model(folder)
    if saved.kind != "parser":
        hint = "Give a folder from `sst train parser`."
        raise SstError(f"this model is not a parser: its kind is {saved.kind}", path=folder, hint=hint)
    return SpanParser(saved)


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
