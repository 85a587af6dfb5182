"""The last stage of a build: splits are dealt out, and trees, phrases and documents become shards."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sst_toolkit import arrays
from sst_toolkit.arrays import Ints, Keys, to_arrow
from sst_toolkit.building.parsed_trees import Forest
from sst_toolkit.building.parsing import Text
from sst_toolkit.building.splits import assign_parts, fold_shares, group_keys
from sst_toolkit.formats.release import Dictionary
from sst_toolkit.progress import Notes, Progress
from sst_toolkit.treebank.label_columns import Labeller
from sst_toolkit.treebank.schema import SPLITS
from sst_toolkit.treebank.writer import ShardWriter
from sst_toolkit.trees.corpus import Corpus
from sst_toolkit.trees.phrases import PhraseIndex, distinct, format_ids, index_phrases, node_keys

_DOCUMENT_SHARD_CHARS = 32 << 20


class Assembly:
    """A build's trees and texts in their splits, ready to be labelled and written."""

    def __init__(
        self,
        forest: Forest,
        texts: Sequence[Text],
        *,
        shares: Sequence[float] | None,
        folds: int | None,
        seed: int,
        notes: Notes,
        progress: Progress,
    ) -> None:
        self._forest, self._texts, self._notes, self._progress = forest, texts, notes, progress
        self._text_keys = np.array([text.key for text in texts], np.uint64)
        # The extra last id, which -1 picks, is that of a tree with no document.
        ids = arrays.strings(text.document.id for text in texts)
        self._document_ids = pa.concat_arrays([ids, pa.nulls(1, ids.type)])
        self._fold = np.full(len(forest.trees), -1, np.int16)
        self._deal(shares, folds, seed)
        self._keys = [self._node_keys(split) for split in range(len(SPLITS))]

    def known_keys(self) -> Keys:
        return distinct(np.concatenate([*self._keys, self._text_keys]))

    def counted_keys(self) -> Keys:
        """The documents that came with vote counts."""
        return distinct(self._text_keys[[any(text.counts) for text in self._texts]])

    def write(self, writer: ShardWriter, labeller: Labeller, dictionaries: Sequence[Dictionary]) -> None:
        for split, keys in enumerate(self._keys):
            if len(keys):
                self._write_trees(writer, labeller, dictionaries, split)
                self._write_documents(writer, labeller, split)

    def _deal(self, shares: Sequence[float] | None, folds: int | None, seed: int) -> None:
        forest = self._forest
        unplaced = forest.split < 0
        if shares and not unplaced.all():
            self._notes.add(
                "trees that keep the split their source names, despite --split", np.count_nonzero(~unplaced)
            )
        forest.split[unplaced] = 0
        if not shares and not folds:
            return
        # The unit that is dealt out is a document, or a tree that has none.
        is_plain = forest.document < 0
        is_first = is_plain | (np.diff(forest.document, prepend=-1) != 0)
        unit_of, first = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
        labels = forest.trees.node_label[forest.trees.roots[first]]
        labels[~is_plain[first]] = [text.top_label for text in self._texts]
        groups = np.empty(len(first), np.uint64)
        groups[~is_plain[first]] = group_keys([text.document.text for text in self._texts])
        groups[is_plain[first]] = group_keys(forest.texts.filter(to_arrow(is_plain)).to_pylist())
        if folds:
            self._fold = assign_parts(groups, labels, fold_shares(folds), seed)[unit_of]
        if shares and unplaced.any():
            splits, free = forest.split[first], unplaced[first]
            splits[free] = assign_parts(groups[free], labels[free], shares, seed)
            # A text that a named source has too goes where that put it.
            placed, position = np.unique(groups[~free], return_index=True)
            twin = arrays.find(placed, groups)
            splits[free & (twin >= 0)] = splits[~free][position[twin[free & (twin >= 0)]]]
            forest.split[:] = splits[unit_of]

    def _node_keys(self, split: int) -> Keys:
        keys = [np.empty(0, np.uint64)]
        for rows, trees in self._forest.shards(split):
            self._progress(f"Listing the phrases of {SPLITS[split]}", int(rows[0]), len(self._forest.trees))
            keys.append(node_keys(trees))
        return np.concatenate(keys)

    def _write_trees(
        self, writer: ShardWriter, labeller: Labeller, dictionaries: Sequence[Dictionary], split: int
    ) -> None:
        name, forest = SPLITS[split], self._forest
        index = index_phrases(
            self._keys[split], np.concatenate([trees.node_label for _, trees in forest.shards(split)])
        )
        self._notes.add("phrases whose nodes have different source labels", np.count_nonzero(index.conflict))
        trees_done = nodes_done = 0
        for rows, trees in forest.shards(split):
            self._progress(f"Writing {name}", trees_done, int(np.count_nonzero(forest.split == split)))
            keys = self._keys[split][nodes_done : nodes_done + len(trees.node_label)]
            sentences = labeller.sentences(self._sentence_columns(rows, name, trees_done), trees, keys)
            writer.add("sentences", name, sentences)
            writer.add("binary", name, labeller.binary(sentences))
            # A phrase goes into the shard in which it first occurs.
            new = slice(*np.searchsorted(index.first_node, [nodes_done, nodes_done + len(keys)]))
            nodes = index.first_node[new] - nodes_done
            columns = _phrase_columns(trees, nodes, keys[nodes], index, new, dictionaries)
            writer.add("phrases", name, labeller.phrases(columns, keys[nodes]))
            trees_done, nodes_done = trees_done + len(trees), nodes_done + len(keys)

    def _sentence_columns(self, rows: Ints, split: str, before: int) -> dict[str, pa.Array]:
        numbers = to_arrow(np.arange(before + 1, before + len(rows) + 1)).cast(pa.string())
        return {
            "id": pc.binary_replace_slice(numbers, 0, 0, f"{split}-"),
            "text": self._forest.texts.take(to_arrow(rows)),
            "document_id": self._document_ids.take(to_arrow(self._forest.document[rows] % len(self._document_ids))),
            "fold": to_arrow(self._fold[rows]),
        }

    def _write_documents(self, writer: ShardWriter, labeller: Labeller, split: int) -> None:
        trees = np.flatnonzero((self._forest.split == split) & (self._forest.document >= 0))
        indices, first = np.unique(self._forest.document[trees], return_index=True)
        sizes = np.array([len(self._texts[index].document.text) for index in indices], np.int64)
        for batch in arrays.batches(sizes, _DOCUMENT_SHARD_CHARS):
            texts = [self._texts[index] for index in indices[batch]]
            columns = {
                "id": self._document_ids.take(to_arrow(indices[batch])),
                "text": arrays.strings(text.document.text for text in texts),
                "phrase_id": format_ids(self._text_keys[indices[batch]]),
                "n_tokens": to_arrow(np.array([text.n_tokens for text in texts])),
                "source_label": to_arrow(np.array([text.label for text in texts], np.int16)),
                "source_counts": to_arrow(np.array([text.counts for text in texts])),
                "fold": to_arrow(self._fold[trees[first[batch]]]),
            }
            writer.add("documents", SPLITS[split], labeller.documents(columns))


def _phrase_columns(
    trees: Corpus, nodes: Ints, keys: Keys, index: PhraseIndex, rows: slice, dictionaries: Sequence[Dictionary]
) -> dict[str, pa.Array]:
    scores: NDArray[np.float64] = np.full(len(keys), np.nan)
    for dictionary in dictionaries:
        scores = np.where(np.isnan(scores), dictionary.scores_of(keys), scores)
    return {
        "phrase_id": format_ids(keys),
        "text": trees.node_texts(nodes),
        "n_tokens": to_arrow(trees.node_length[nodes]),
        "n_occurrences": to_arrow(index.occurrences[rows]),
        "source_label": to_arrow(index.label[rows]),
        "source_score": to_arrow(scores, valid=~np.isnan(scores)),
        "conflict": to_arrow(index.conflict[rows]),
    }
