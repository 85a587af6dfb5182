import json

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from sklearn.decomposition import PCA

from sst_models.data.word_vectors import list_words, load_vectors
from sst_toolkit.errors import SstError

GLOVE = "good 1 2\nBad -1 -2\n. . . 7 7\nbad -3 -4\n. 0.5 1e-1\n"
PIECES = ["[UNK]", "good", "film", "##s"]


def write(folder, text):
    path = folder / "vectors.txt"
    path.write_bytes(text.encode())
    return path


def write_model(folder, dtype=np.float32, name="bert.embeddings.word_embeddings.weight"):
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {piece: index for index, piece in enumerate(PIECES)},
    }
    parts = {"normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], **parts}))
    table = np.array([[9, 9], [1, 0], [0, 2], [4, 4]], dtype)
    safetensors.numpy.save_file({name: table, "position.weight": table + table}, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(
    "text",
    [GLOVE, "5 2\n" + GLOVE, "\ufeff" + GLOVE.replace("\n", " \r\n"), "\n" + GLOVE.replace(" ", "\t") + "\n\n"],
    ids=["glove", "word2vec", "windows", "tabs"],
)
def test_a_file_gives_the_exact_word_before_another_case(tmp_path, text):
    vectors, found = load_vectors(write(tmp_path, text), ["bad", "GOOD", "BAD", "absent", "."])
    np.testing.assert_allclose(vectors, [[-3, -4], [1, 2], [-1, -2], [0, 0], [0.5, 0.1]])
    assert found.tolist() == [True, True, True, False, True]


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("a 1 2\ngood 1\n", "has 1 numbers", 2),
        ("a 1 2\ngood 1 2 3\n", "has 3 numbers", 2),
        ("a 1 2\n\ngood 1 x\n", "not a vector", 3),
        ("good nan 2\n", "not finite", 1),
        ("good,1,2\n", "has 0 numbers", 1),
        ("", "no vectors", None),
        ("gut 1 2\n", "none of", None),
    ],
)
def test_a_bad_file_names_its_line(tmp_path, text, cause, line):
    with pytest.raises(SstError, match=cause) as caught:
        load_vectors(write(tmp_path, text), ["good"])
    assert caught.value.line == line


def test_a_missing_file_is_not_taken_for_a_model_name(tmp_path):
    with pytest.raises(SstError, match="no such file"):
        load_vectors(tmp_path / "glove.txt", ["good"])


def test_reduction_equals_pca_up_to_sign(tmp_path):
    table = np.random.default_rng(0).normal(size=(30, 6)) * np.arange(1, 7)
    words = [f"w{index}" for index in range(30)]
    path = write(tmp_path, "\n".join(" ".join([w, *map(str, row)]) for w, row in zip(words, table, strict=True)))
    vectors, _ = load_vectors(path, [*words, "absent"], dim=3)
    np.testing.assert_allclose(np.abs(vectors[:-1]), np.abs(PCA(3).fit_transform(table)), atol=1e-4)
    assert not vectors[-1].any()
    assert load_vectors(path, words[:2], dim=5)[0].shape == (2, 5)
    with pytest.raises(SstError, match="have 6 dimensions"):
        load_vectors(path, words, dim=7)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_a_model_gives_the_mean_of_the_pieces(tmp_path, dtype):
    vectors, found = load_vectors(write_model(tmp_path, dtype), ["Good", "films", "zebra"])
    assert vectors.tolist() == [[1, 0], [2, 3], [0, 0]]
    assert found.tolist() == [True, True, False]


def test_a_folder_without_a_table_is_refused(tmp_path):
    with pytest.raises(SstError, match=r"no tokenizer\.json"):
        load_vectors(tmp_path, ["good"])
    with pytest.raises(SstError, match="no table"):
        load_vectors(write_model(tmp_path, name="conv.weight"), ["good"])
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(SstError, match="cannot be read"):
        load_vectors(tmp_path, ["good"])


def test_listing_gives_whole_words_in_order(tmp_path):
    assert list_words(write(tmp_path, GLOVE), limit=2) == ["good", "Bad"]
    assert list_words(write_model(tmp_path), limit=9) == ["good", "film"]


@pytest.mark.parametrize("name", ["model.embeddings.tok_embeddings.weight", "gpt_neox.embed_in.weight"])
def test_the_table_is_found_under_other_names_and_in_a_shard(tmp_path, name):
    write_model(tmp_path, name=name)
    (tmp_path / "model.safetensors").rename(tmp_path / "model-00002-of-00002.safetensors")
    shards = {"lm_head.weight": "model-00001-of-00002.safetensors", name: "model-00002-of-00002.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert load_vectors(tmp_path, ["films"])[0].tolist() == [[2, 3]]


def test_a_word_cut_off_within_a_character_does_not_spoil_the_file(tmp_path):
    (tmp_path / "vectors.txt").write_bytes(b"2 2\ncaf\xc3 9 9\ncaf\xc3\xa9 1 2\n")
    vectors, found = load_vectors(tmp_path / "vectors.txt", ["café", "caf"])
    assert (vectors.tolist(), found.tolist()) == ([[1, 2], [0, 0]], [True, False])
