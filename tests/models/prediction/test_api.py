import csv
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sst_models
from sst_models import predict
from sst_models.prediction.models import Portable
from sst_models.prediction.predictor import NO_KNOWN_WORD
from sst_toolkit import SST, Scheme, SstError, Treebank, build_treebank
from sst_toolkit.progress import silent
from sst_toolkit.report.predictions import predict_sample
from sst_toolkit.report.sampling import sample_trees

TEXTS = ["A wonderful film. I loved it.", "Dull, and far too long.", "It opens on Tuesday."]


class WordList:
    """A node has the probabilities listed for its words, or else the default."""

    def __init__(self, scheme, default, phrases=None, language=None):
        self.scheme, self.default, self.phrases, self.language = scheme, default, phrases or {}, language

    def predict(self, corpus):
        return np.array([self.phrases.get(text, self.default) for text in corpus.node_texts().to_pylist()], np.float32)


def write_parts(folder, count):
    folder.mkdir()
    for part in range(count):
        texts = [f"{text} Part {part}." for text in TEXTS]
        pq.write_table(pa.table({"key": [3 * part + n for n in range(3)], "text": texts}), folder / f"{part}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("kind", [list, iter, pd.Series, np.array, pa.array])
def test_any_iterable_of_strings_gets_the_records_of_single_texts(kind):
    records, singly = list(predict(texts=kind(TEXTS))), [next(predict(text=text)) for text in TEXTS]
    assert [(r["text"], r["class"], r["polarity"]) for r in records] == [
        (r["text"], r["class"], r["polarity"]) for r in singly
    ]
    np.testing.assert_allclose([r["score"] for r in records], [r["score"] for r in singly], atol=2e-4)


@pytest.mark.parametrize("dtype", [object, "string"])
def test_blank_and_missing_items_keep_their_rows(dtype, tmp_path):
    reviews = pd.Series([None, "Superb.", " <br> ", float("nan"), "(4 stars)"], index=[9, 7, 5, 3, 1], dtype=dtype)
    table = pd.DataFrame(predict(texts=reviews, explain=True), index=reviews.index)
    assert table["class"].notna().tolist() == [False, True, False, False, True]
    assert table.loc[7, "polarity"] == "positive"
    assert table.loc[1, "sentences"][0]["tokens"] == ["(", "4", "stars", ")"]
    for name, read in [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)]:
        predict(texts=reviews).save(tmp_path / name)
        assert read(tmp_path / name)["score"].notna().tolist() == table["class"].notna().tolist()
    assert [record["label"] for record in predict(texts=[""])] == [None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": "One string."}, "use text="),
        ({"texts": pd.DataFrame({"review": TEXTS})}, "one column"),
        ({"texts": ["Fine.", 5]}, r"texts\[1\] is '5', of the type int"),
        ({"text": TEXTS}, "one string"),
        ({"source": TEXTS}, "texts="),
        ({"source": "absent.txt"}, "no such file"),
        ({"text": "Fine.", "model": 3}, "not a model"),
        ({"text": "Fine.", "parser": 3}, "not a parser"),
        ({}, "either a file"),
    ],
)
def test_wrong_arguments_get_our_own_error(arguments, message):
    with pytest.raises(SstError, match=message):
        predict(**arguments)


def test_a_model_is_loaded_once_until_it_is_trained_again(sample_bank, tmp_path):
    def loaded():
        return predict(text="Fine.", model=tmp_path).predictor.model.loaded

    sst_models.train("nb", sample_bank, tmp_path)
    first, sent = loaded(), pickle.dumps(Portable(tmp_path))
    assert loaded() is first is pickle.loads(sent).loaded
    sst_models.train("binb", sample_bank, tmp_path)
    assert loaded() is not first
    with pytest.raises(SstError, match="same model"):
        _ = pickle.loads(sent).loaded


@pytest.mark.parametrize(
    ("scheme", "probabilities", "answer"),
    [
        (SST, [0.16, 0.30, 0.37, 0.12, 0.05], ("neutral", "negative", 0.4)),
        (SST, [0.05, 0.15, 0.5, 0.2, 0.1], ("neutral", "neutral", 0.5375)),
        (Scheme.categories(["positive", "negative"]), [0.8, 0.2], ("positive", "positive", 0.8)),
        (Scheme.categories(["calm", "angry"]), [0.3, 0.7], ("angry", None, None)),
    ],
)
def test_polarity_weighs_whole_sides(scheme, probabilities, answer):
    (record,) = predict(text="Well.", model=WordList(scheme, probabilities))
    assert (record["class"], record.get("polarity"), record.get("score")) == answer


def test_a_text_with_no_known_word_is_flagged_and_counted():
    run = predict(texts=["Zorply blicket, qwxz!", "A ZORPLY FILM", "?!"])
    assert [record["no_known_words"] for record in run] == [True, False, True]
    assert run.notes.counts == {NO_KNOWN_WORD: 2}


def test_an_explanation_stops_where_the_sentiment_is_made():
    sad, glad = [0.9, 0.1], [0.1, 0.9]
    phrases = {"bad": sad, "not bad": glad, "not bad at all": glad}
    model = WordList(Scheme.categories(["negative", "positive"]), [0.5, 0.5], phrases)
    (record,) = predict(text="(0 (0 (0 not) (0 bad)) (0 (0 at) (0 all)))", model=model, explain=True)
    assert record["explanation"] == [{"text": "not bad", "start": 0, "end": 7, "class": "positive", "support": 0.8}]


def test_an_explanation_points_into_the_text_as_written(tmp_path):
    text = "😀  It’s <b>Tuesday</b> &amp; late. The “soup” was   wonderful."
    (record,) = predict(text=text, explain=True)
    assert "wonderful" in record["explanation"][0]["text"]
    assert all(text[phrase["start"] : phrase["end"]] == phrase["text"] for phrase in record["explanation"])
    predict(text=text, explain=True).save(tmp_path / "out.txt")
    (row,) = csv.DictReader((tmp_path / "out.txt").read_text("utf-8").splitlines())
    assert row["explanation"].startswith("{text} [{start}:{end}]".format_map(record["explanation"][0]))


@pytest.mark.corpus
def test_without_the_explaining_phrases_an_answer_fades_more_than_without_others(corpora):
    lines = (corpora / "reviews/amazon_cells_labelled.txt").read_text("utf-8").splitlines()[:300]
    records = [r for r in predict(texts=[line.split("\t")[0] for line in lines], explain=True) if r["explanation"]]
    rng, cuts = np.random.default_rng(0), {"explaining": [], "random": []}
    for record in records:
        text, phrase = record["text"], record["explanation"][0]
        cuts["explaining"].append(text[: phrase["start"]] + text[phrase["end"] :])
        words, count = text.split(), len(phrase["text"].split())
        start = rng.integers(max(len(words) - count, 0) + 1)
        cuts["random"].append(" ".join(words[:start] + words[start + count :]))
    before = np.array([record["score"] for record in records])
    fading = {
        name: np.mean(np.sign(before - 0.5) * (before - [r["score"] or 0.5 for r in predict(texts=texts)]))
        for name, texts in cuts.items()
    }
    assert len(records) > 270
    assert fading["explaining"] > 1.8 * fading["random"]


def test_text_is_split_by_the_rules_of_the_models_language():
    pytest.importorskip("icu4py")
    model = WordList(SST, [0.2] * 5, language="zh")
    assert len(next(predict(text="味道不错！送得很快。", model=model))["sentences"]) == 2
    assert next(predict(text="It isn't.", model=model, language="en"))["sentences"][0]["tokens"][1:3] == ["is", "n't"]


def test_a_folder_of_parquet_becomes_one_parquet_file(sst, tmp_path):
    parts = write_parts(tmp_path / "parts", 2)
    assert sst("predict", parts, "--id-column", "key", "--explain", "-o", tmp_path / "out.parquet").exit_code == 0
    table, records = pq.read_table(tmp_path / "out.parquet"), list(predict(parts, id_column="key", explain=True))
    assert json.loads(table.schema.metadata[b"classes"]) == list(SST.classes)
    assert table.select(["file", "line", "id"]).to_pylist()[4] == {"file": "1.parquet", "line": 2, "id": "4"}
    assert table["ptb"].to_pylist() == [[own["ptb"] for own in record.pop("sentences")] for record in records]
    assert table.drop_columns("ptb").to_pylist() == records


def test_a_treebank_is_labelled_by_document_as_evaluate_scores_it(tmp_path, monkeypatch):
    rows = [("a", '"Wonderful," I said. It can\'t be bad.', 4), ("b", TEXTS[1], 0), ("c", TEXTS[0], 1)]
    pd.DataFrame(rows, columns=["key", "text", "label"]).to_csv(tmp_path / "reviews.csv", index=False)
    options = {"id_column": "key", "label_column": "label", "scheme": "sst", "parser": sst_models.load_parser()}
    bank = build_treebank(tmp_path / "reviews.csv", tmp_path / "bank", **options)
    monkeypatch.setattr("sst_models.prediction.texts.BATCH_TOKENS", 1)

    class WholeTexts(WordList):
        def predict_documents(self, examples):
            return np.eye(5, dtype=np.float32)[np.where(np.bincount(examples.tree_text) > 1, 4, 0)]

    model = WholeTexts(SST, [0, 0, 1, 0, 0])
    records = list(predict(bank, model=model))
    assert [(r["split"], r["id"], r["text"], r["label"]) for r in records] == [
        ("train", key, text, label) for (key, text, _), label in zip(rows, [4, 0, 4], strict=True)
    ]
    assert sst_models.evaluate(model, bank, split="train")["accuracy"] == pytest.approx(2 / 3)
    stored, raw = (next(predict(**given, explain=True)) for given in ({"source": bank}, {"text": rows[0][1]}))
    assert stored["explanation"] == raw["explanation"] != []
    with pytest.raises(SstError, match="inside the treebank"):
        predict(bank).save(bank.path / "README.md")


def test_a_treebank_of_trees_gives_a_record_for_each(sample_bank):
    assert [record["id"] for record in predict(sample_bank)] == Treebank.open(sample_bank).table("sentences")[
        "id"
    ].to_pylist()


def test_workers_and_a_resumed_run_give_the_bytes_of_one_process(tmp_path, monkeypatch):
    parts = write_parts(tmp_path / "parts", 4)
    monkeypatch.setattr("sst_models.prediction.texts.BATCH_TOKENS", 12)

    def run(name, cores, **options):
        monkeypatch.setattr("sst_toolkit.executors.processes.usable_cores", lambda: cores)
        return predict(parts, **options).save(tmp_path / name)["resumed_shards"], (tmp_path / name).read_bytes()

    def stop(what, done, total):
        if done > 3:
            raise KeyboardInterrupt

    _, alone = run("alone.parquet", 1)
    with pytest.raises(KeyboardInterrupt):
        run("shared.parquet", 1, progress=stop)
    assert not (tmp_path / "shared.parquet").exists()
    (tmp_path / ".shared.parquet.999999999.partial").write_text("what a killed run leaves")
    assert run("shared.parquet", 2) == (2, alone)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alone.parquet", "parts", "shared.parquet"]


def test_the_report_reads_documents_as_a_whole_where_the_model_does(tmp_path):
    (tmp_path / "reviews.txt").write_text("\n".join(TEXTS[:2]))
    bank = build_treebank(tmp_path / "reviews.txt", tmp_path / "bank", parser=sst_models.load_parser())

    def by_length(texts):
        return np.eye(5)[[4 * (len(tokens) > 7) for tokens in texts]]

    found = predict_sample(sample_trees(bank, silent), WordList(SST, [0.2] * 5).predict, by_length, SST, silent)
    assert found.documents.argmax(axis=1).tolist() == [4, 0]
