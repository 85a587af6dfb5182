"""What the owner should look at next: labels in dispute or in doubt, drafts, corrections, or a search's matches."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sst_annotate.page.review.models import Opinions
from sst_annotate.page.review.snapshot import Snapshot
from sst_annotate.page.review.views import model_view, shortened
from sst_annotate.quality.tally import Tally, rank_disputes
from sst_toolkit import arrays
from sst_toolkit.arrays import Floats, Ints, Keys, Mask, to_numpy
from sst_toolkit.report.predictions import doubts, is_doubtable
from sst_toolkit.report.sampling import origin_numbers
from sst_toolkit.treebank.schema import Origin

Kind = Literal["disputed", "doubted", "drafts", "corrected", "all"]

PAGE_ROWS = 50
_READING_SECONDS = 1.0


class _Places(NamedTuple):
    """Entries of a queue. Each is a sentence's row, and in it a node, or -1 for the sentence's document."""

    sentence: Ints
    node: Ints


def queue(snapshot: Snapshot, opinions: Opinions, kind: Kind, query: str, offset: int) -> dict[str, Any]:
    """A page of a queue. While `unread` trees are left, the model has not seen all, and asking again gives more."""
    unread = opinions.read(snapshot.trees, snapshot.keys, _READING_SECONDS) if kind == "doubted" else 0
    places = _doubted(snapshot, opinions) if kind == "doubted" else _WITHOUT_MODEL[kind](snapshot)
    chosen = np.flatnonzero(_matches(snapshot, query)[places.sentence])
    page = chosen[offset : offset + PAGE_ROWS]
    entries = [_entry(snapshot, opinions, int(places.sentence[index]), int(places.node[index])) for index in page]
    return {"total": len(chosen), "unread": unread, "entries": entries}


def _disputed(snapshot: Snapshot) -> _Places:
    votes, scheme = snapshot.votes, snapshot.bank.scheme
    keys = votes.keys[rank_disputes(Tally.of(votes, scheme), scheme)[0]]
    return _places_of(snapshot, keys[~arrays.isin(keys, snapshot.corrected)])


def _doubted(snapshot: Snapshot, opinions: Opinions) -> _Places:
    """The report's order, among the labels that people gave and no expert has settled."""
    scheme, votes = snapshot.bank.scheme, snapshot.votes
    keys = np.concatenate([snapshot.keys, snapshot.document_keys])
    labels = np.concatenate([snapshot.trees.node_label, to_numpy(snapshot.documents["label"])])
    probabilities = np.concatenate([opinions.of(snapshot.keys), _of_documents(snapshot, opinions)])
    no_votes = np.zeros((1, len(scheme.classes)), np.int64)
    counts = np.concatenate([votes.class_counts(scheme), no_votes])[arrays.find(votes.keys, keys)]
    origins = np.concatenate([snapshot.origins, origin_numbers(snapshot.documents["origin"])])
    doubt = doubts(probabilities, labels, counts, scheme) * is_doubtable(origins)
    doubted = np.flatnonzero(doubt > 0)
    ranked = keys[doubted[np.argsort(-doubt[doubted], kind="stable")]]
    return _places_of(snapshot, ranked[np.sort(np.unique(ranked, return_index=True)[1])])


def _drafts(snapshot: Snapshot) -> _Places:
    """The sentences with a node that no person has labelled."""
    sentences = np.unique(snapshot.trees.node_tree[snapshot.origins <= Origin.MODEL])
    return _Places(sentences, snapshot.trees.roots[sentences])


def _corrected(snapshot: Snapshot) -> _Places:
    labels = _places_of(snapshot, snapshot.corrected)
    trees = np.flatnonzero(to_numpy(pc.is_in(snapshot.rows["id"], arrays.whole(snapshot.rebracketed["id"]))))
    trees = trees[~np.isin(snapshot.trees.roots[trees], labels.node)]
    sentences = np.concatenate([labels.sentence, trees])
    order = np.argsort(sentences, kind="stable")
    return _Places(sentences[order], np.concatenate([labels.node, snapshot.trees.roots[trees]])[order])


def _all(snapshot: Snapshot) -> _Places:
    return _Places(np.arange(len(snapshot.rows)), snapshot.trees.roots)


_WITHOUT_MODEL = {"disputed": _disputed, "drafts": _drafts, "corrected": _corrected, "all": _all}


def _places_of(snapshot: Snapshot, keys: Keys) -> _Places:
    """Where each phrase or document first occurs, in their order, less those that occur nowhere."""
    in_document = np.flatnonzero(snapshot.document_of >= 0)
    candidates = np.concatenate([snapshot.keys, snapshot.document_keys[snapshot.document_of[in_document]]])
    sentences = np.concatenate([snapshot.trees.node_tree, in_document])
    occurrences = np.flatnonzero(arrays.isin(candidates, keys))
    present, first = np.unique(candidates[occurrences], return_index=True)
    found = arrays.find(present, keys)
    places = occurrences[first[found[found >= 0]]]
    return _Places(sentences[places], np.where(places < len(snapshot.keys), places, -1))


def _of_documents(snapshot: Snapshot, opinions: Opinions) -> Floats:
    """What is stored for each document, or else the mean of its sentences."""
    stored, within = opinions.of(snapshot.document_keys), snapshot.document_of >= 0
    sums = np.zeros_like(stored)
    np.add.at(sums, snapshot.document_of[within], opinions.of(snapshot.keys[snapshot.trees.roots[within]]))
    return np.where(stored.any(axis=1, keepdims=True), stored, sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-9))


def _equal(cells: pa.ChunkedArray, text: str) -> Mask:
    return to_numpy(pc.is_in(cells, arrays.strings([text]).cast(pa.string())))


def _matches(snapshot: Snapshot, query: str) -> Mask:
    """The sentences with this id or with all these words, by the report's rule, alone or with their document."""
    if not (query := query.strip()):
        return np.ones(len(snapshot.rows), bool)
    has_id = _equal(snapshot.rows["id"], query) | _equal(snapshot.rows["document_id"], query)
    found = _contain(snapshot.trees.node_texts(snapshot.trees.roots), query) | _contain(snapshot.rows["text"], query)
    documents = np.append(_contain(snapshot.documents["text"], query), False)
    documents[snapshot.document_of[found]] = False
    return has_id | found | documents[snapshot.document_of]


def _contain(texts: pa.Array | pa.ChunkedArray, query: str) -> Mask:
    """Each typed word must lie within a word of the text, or be several of them run together, as `ca n't` is."""
    if not (words := [word for word in (re.sub(r"[\W_]", "", term) for term in query.split()) if word]):
        return to_numpy(pc.match_substring(texts, query, ignore_case=True))
    plain, found = pc.replace_substring_regex(texts, r"[^\pL\pN]+", " "), np.ones(len(texts), bool)
    for word in words:
        pattern = f"{word}|(?:^| ){' ?'.join(word)}(?: |$)"
        found &= to_numpy(pc.match_substring_regex(plain, pattern, ignore_case=True))
    return found


def _entry(snapshot: Snapshot, opinions: Opinions, row: int, node: int) -> dict[str, Any]:
    trees, sentence = snapshot.trees, snapshot.sentence(row)
    if node >= 0:
        key, label = snapshot.keys[node], int(trees.node_label[node])
        display = shortened(sentence["tokens"][trees.node_start[node] : trees.node_end[node]])
    else:
        document = int(snapshot.document_of[row])
        key, label = snapshot.document_keys[document], snapshot.documents["label"][document].as_py()
        display = shortened(snapshot.documents["text"][document].as_py().split())
    model = model_view(opinions.of(np.array([key]))[0])
    return {"sentence": sentence["id"], "phrase_id": f"p{key:016x}", "display": display, "label": label, "model": model}
