"""Write out the trees that an autoencoder induces."""

from sst_models.autoencoder.model import Autoencoder
from sst_toolkit import Treebank
from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath, atomic_file
from sst_toolkit.progress import Progress, silent
from sst_toolkit.treebank.destinations import check_output
from sst_toolkit.treebank.reader import shard_corpus
from sst_toolkit.trees.ptb import as_lines, format_trees


def export_trees(
    model: Autoencoder,
    data: Treebank | StrPath,
    path: StrPath,
    *,
    split: str | None = None,
    progress: Progress = silent,
) -> int:
    """Write the induced tree of each sentence of a split, or of all, as a line of PTB with the predicted labels.

    Returns:
        The number of trees.
    """
    bank, written = Treebank.open(data), 0
    if split is not None and split not in bank.splits:
        raise SstError(f"the treebank has no {split!r} split", path=bank.path, hint=f"It has {', '.join(bank.splits)}.")
    check_output(path, inputs=[bank])
    with atomic_file(path) as stream:
        for shard in bank.shards("sentences", split, ["ptb", "tokens"]):
            trees = model.induce(shard_corpus(shard).token_lists())
            stream.write(as_lines(format_trees(trees.with_labels(model.predict(trees).argmax(axis=1)))))
            written += len(trees)
            progress("Inducing trees", written, None)
    return written
