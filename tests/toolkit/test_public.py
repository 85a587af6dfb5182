import pickle

import pytest

import sst_annotate
import sst_models
import sst_toolkit
from sst_toolkit import SstError


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sst_toolkit.read_trees(None), "`path` of read_trees cannot be a value of the type NoneType"),
        (lambda: sst_toolkit.parse_trees(["(2 a)"]), "`text`.* list of str"),
        (lambda: sst_toolkit.write_trees("(2 a)", "out.txt"), "`corpus`.* str"),
        (lambda: sst_toolkit.build_treebank([1], "bank"), "`sources`.* list of int"),
        (lambda: sst_toolkit.Treebank.open(3), "`path`.* int"),
        (lambda: sst_annotate.quality_report({}), "dict"),
        (lambda: sst_models.load_model(3), "`path`.* int"),
        (lambda: sst_models.train("nb", 3, "model"), "`data`.* int"),
    ],
)
def test_a_wrong_type_is_our_error_and_still_a_type_error(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SstError, match=message) as caught:
        call()
    assert isinstance(caught.value, TypeError)


def test_a_missing_file_is_our_error_and_still_pythons(tmp_path):
    with pytest.raises(SstError, match=r"absent\.txt: No such file") as caught:
        sst_toolkit.read_trees(tmp_path / "absent.txt")
    assert isinstance(caught.value, FileNotFoundError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_fault_in_the_callers_own_function_is_left_as_it_is(tmp_path):
    (tmp_path / "in.txt").write_text("Fine.")
    with pytest.raises(AttributeError):
        sst_toolkit.build_treebank(tmp_path / "in.txt", tmp_path / "bank", parser=lambda sentences: sentences.absent)


def test_public_functions_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(sst_toolkit.parse_trees)) is sst_toolkit.parse_trees
