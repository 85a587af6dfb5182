"""Against a real CoreNLP. Opt in by setting SST_CORENLP to a class path with its jar and EJML's."""

import os
import subprocess

import pytest

from builders import folder_bytes
from sst_toolkit import Treebank, build_treebank, export_treebank, read_trees, write_trees

pytestmark = pytest.mark.peers

BINARIZE = """
import edu.stanford.nlp.parser.lexparser.TreeBinarizer;
import edu.stanford.nlp.trees.*;

public class Binarize {
    public static void main(String[] files) throws Exception {
        TreeBinarizer binarizer = new TreeBinarizer(new ModCollinsHeadFinder(), new PennTreebankLanguagePack(),
            false, false, 0, false, false, 0.0, false, true, true);
        for (String file : files) {
            TreeReader reader = new PennTreeReader(new java.io.FileReader(file),
                new LabeledScoredTreeFactory(new edu.stanford.nlp.ling.CategoryWordTagFactory()),
                new BobChrisTreeNormalizer());
            for (Tree tree; (tree = reader.readTree()) != null; ) {
                System.out.println(binarizer.transformTree(tree));
            }
        }
    }
}
"""


@pytest.fixture
def java():
    if not os.environ.get("SST_CORENLP"):
        pytest.skip("SST_CORENLP does not name CoreNLP's class path")

    def run(*arguments):
        command = ["java", "-Dfile.encoding=UTF-8", "-cp", os.environ["SST_CORENLP"], *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_corenlp_trains_on_an_export_with_unlabelled_nodes(java, sample_bank, tmp_path):
    trees = Treebank.open(sample_bank).corpus()
    labels = trees.node_label.copy()
    labels[::4] = -1
    write_trees(trees.with_labels(labels), tmp_path / "trees.txt")
    export_treebank(build_treebank(tmp_path / "trees.txt", tmp_path / "bank", split="80/20/0"), tmp_path / "ptb")
    paths = ["-trainpath", tmp_path / "ptb/train.txt", "-devpath", tmp_path / "ptb/dev.txt"]
    options = ["-train", "-numHid", 5, "-epochs", 2, "-model", tmp_path / "model.ser.gz"]
    java("edu.stanford.nlp.sentiment.SentimentTraining", *paths, *options)
    assert folder_bytes(tmp_path)["model.ser.gz"]


def test_binarizing_gives_the_trees_that_corenlp_does(java, corpora, tmp_path):
    files = sorted((corpora / "gum").glob("*.ptb"))
    (tmp_path / "Binarize.java").write_text(BINARIZE)
    (tmp_path / "theirs.ptb").write_text(java(tmp_path / "Binarize.java", *files), "utf-8")
    ours = [tree for file in files for tree in read_trees(file)]
    same = [
        (one.node_start.tolist(), one.node_end.tolist()) == (other.node_start.tolist(), other.node_end.tolist())
        for one, other in zip(ours, read_trees(tmp_path / "theirs.ptb"), strict=True)
    ]
    assert sum(same) == len(ours)
