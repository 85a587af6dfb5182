import pytest

from reading import read_files
from sst_toolkit import SST, Scheme, SstError
from sst_toolkit.scheme import load_scheme


def read_labels(folder, labels, /, **options):
    rows = "".join(f'Text number {number}.,"{label}"\n' for number, label in enumerate(labels))
    return read_files(folder, {"t.csv": f"text,label\n{rows}"}, label_column="label", **options)


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        ([1, 3, "5.0"], {"scheme": "sst"}, [0, 2, 4]),
        ([0, 3, 4], {"scheme": "sst"}, [0, 3, 4]),
        ([1, 3], {"scheme": "sst", "first_label": 1}, [0, 2]),
        (["1 star", "★★☆☆☆", "3/5", "4.0 out of 5 stars"], {"scheme": "sst"}, [0, 1, 2, 3]),
        ([2, 1], {"scheme": "negative,positive"}, [1, 0]),
        ([5, 1], {"scheme": "sst", "labels": "5,4,3,2,1"}, [0, 4]),
        (["SUPERB", "dire", ""], {"scheme": "sst", "labels": "Dire,Weak,Fair,Strong,Superb"}, [4, 0, -1]),
        ([1, 2, 3, 4, 5], {"scheme": "negative,neutral,positive", "labels": "1|2,3,4|5"}, [0, 0, 1, 2, 2]),
        ([-4, -2.4, -2.39, "0,8", 0.81, 4], {"score_range": "-4,4"}, [0, 0, 1, 2, 3, 4]),
        ([1, 1.8, 4.9], {"score_range": (5, 1)}, [4, 3, 0]),
        ([0.2, 0.5, 0.51], {"score_range": "0,1", "scheme": "low<high"}, [0, 0, 1]),
        ([0, "-1.0", 1], {"missing_label": -1}, [0, -1, 1]),
        ([0, -1, 1], {}, [1, 0, 2]),
        ([3, 99], {"score_range": "1,5", "missing_label": 99}, [2, -1]),
        ([1, "unsure", 2, 2], {"missing_label": "Unsure"}, [0, -1, 1, 1]),
        ([4.5, 1, 2.5], {}, [2, 0, 1]),
        (["Sorry, Hugs", "Wow, Just Wow", "n/a"], {}, [0, 1, -1]),
        (["a#b", "a"], {"scheme": "a,a#b"}, [1, 0]),
    ],
)
def test_labels_as_sources_spell_them(labels, options, expected, tmp_path):
    assert [item.label for item in read_labels(tmp_path, labels, **options).reading.documents] == expected


@pytest.mark.parametrize(
    ("votes", "options", "expected"),
    [
        ("1,4,5", {"labels": "1,2,3,4,5"}, [1, 19, 25]),
        ("1,5,9", {"score_range": "1,9"}, [1, 13, 25]),
        ("negative,Very Positive,14", {}, [7, 25, 14]),
    ],
)
def test_votes_on_another_scale_go_onto_the_slider(votes, options, expected, tmp_path):
    read = read_files(tmp_path, {"t.csv": f"text,a,b,c\nOne,{votes}\n"}, rater_columns="a,b,c", scheme="sst", **options)
    assert [value for value, _ in read.reading.documents[0].votes] == expected


def test_the_vote_for_a_class_lies_in_that_class():
    for scheme in (SST, Scheme.slider("abc", ticks=11, cuts=[0.1, 0.2]), Scheme.slider("abcd", ticks=4)):
        labels = list(range(len(scheme.classes)))
        assert scheme.vote_classes([scheme.class_vote(label) for label in labels]).tolist() == labels


def test_ordered_categories_have_polarity(tmp_path):
    (tmp_path / "scheme.yaml").write_text("classes: [dire, fair, superb]\nordered: yes\n")
    scheme = load_scheme("dire < fair < superb")
    assert (scheme.polarity, load_scheme("dire,fair,superb").polarity) == ((-1, 0, 1), None)
    assert scheme == load_scheme(tmp_path / "scheme.yaml") == Scheme.from_json(scheme.to_json())
    assert read_labels(tmp_path, ["fair", "dire"], labels="dire,fair,superb").reading.scheme == scheme


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0.31, 0.7, 0.12], {}, "line 2: the labels look like mean ratings.*\n.*--score-range"),
        ([1.5, 5.5], {"score_range": "1,5"}, "line 3: '5.5' is not a number from 1 to 5"),
        ([1], {"score_range": "1,5", "scheme": "ep"}, "classes that have an order"),
        (["glad", "glad;sad", "sad"], {}, "line 3: 'glad;sad' is several labels"),
        (["glad|sad", "sad|glad"], {}, "a text has one label"),
        ([f"user{number}" for number in range(30)], {}, "30 labels take 30 different values.*\n.*--label-column"),
        (["glad", "glad"], {}, "every label is 'glad'"),
        ([0, -1], {"scheme": "negative,positive"}, "line 3: '-1' is not one of.*\n.*--missing-label"),
        ([0, 5], {"scheme": "sst"}, "line 3: '5' is not one of"),
        ([0], {"scheme": "sst", "first_label": 1}, "--first-label 0"),
        (["a"], {"scheme": "sst", "labels": "a,b"}, "2 spellings for the 5 classes"),
        (["a"], {"scheme": "x,y", "labels": "a,A"}, "one spelling twice"),
        (["a", "c"], {"labels": "a,b"}, "line 3: 'c' is not one of 'a', 'b'"),
    ],
)
def test_labels_that_are_no_classes_stop_the_build(labels, options, message, tmp_path):
    with pytest.raises(SstError, match=message):
        read_labels(tmp_path, labels, **options)
