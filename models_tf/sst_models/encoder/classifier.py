"""A trained encoder as a sentiment model, whichever library runs it."""

import numpy as np

from sst_models.data.examples import Examples
from sst_models.encoder.spans import Spans
from sst_models.encoder.word_memory import WordMemory
from sst_models.model import Answers, SentimentModel, TokenLists
from sst_models.training.checkpoints import SavedModel
from sst_toolkit.progress import Progress, silent
from sst_toolkit.trees.corpus import Corpus


class SpanModel(SentimentModel):
    """Labels every node, and whole documents. A subclass writes `_classify`."""

    reads_whole_texts = True

    def predict(self, corpus: Corpus, *, progress: Progress = silent) -> np.ndarray:
        return self._classify(Spans.of_nodes(corpus), progress)

    def predict_documents(self, examples: Examples, *, progress: Progress = silent) -> np.ndarray:
        return self._classify(Spans.of_documents(examples), progress)

    def answer(self, examples: Examples, *, progress: Progress = silent) -> Answers:
        """In one pass, which halves the time where documents have one sentence."""
        if not examples.has_documents:
            return super().answer(examples, progress=progress)
        probabilities = self._classify(Spans.of_nodes_and_documents(examples), progress)
        return Answers(*np.split(probabilities, [len(examples.trees.node_label)]))

    def predict_texts(self, texts: TokenLists, *, progress: Progress = silent) -> np.ndarray:
        """As `predict_documents`, for lists of tokens, which need no trees. One with no tokens gets zeros."""
        return self._classify(Spans.of_texts(texts), progress)

    def _classify(self, spans: Spans, progress: Progress) -> np.ndarray:
        """float32 [spans, classes]."""
        raise NotImplementedError


class SpanClassifier(SpanModel):
    """A trained head, and the words that it remembers.

    Attributes:
        data_hash: The fingerprint of the treebank that it was trained on.
    """

    def __init__(self, saved: SavedModel) -> None:
        assert saved.scheme is not None
        self.scheme, self.data_hash, self.language = saved.scheme, saved.data_hash, saved.language
        self._known_words = WordMemory(saved.vocabulary, saved.weights["words"])

    def head_probabilities(self, spans: Spans, progress: Progress) -> np.ndarray:
        """float32 [spans, classes], before the remembered words have their say."""
        raise NotImplementedError

    def _classify(self, spans: Spans, progress: Progress) -> np.ndarray:
        probabilities = self.head_probabilities(spans, progress)
        self._known_words.blend(spans, probabilities)
        return probabilities
