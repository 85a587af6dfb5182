import random
from fractions import Fraction

import pytest

from sst_toolkit import EXPERIENCE_PROJECT, SST, Scheme, SstError
from sst_toolkit.io.numbers import whole_number
from sst_toolkit.scheme import load_scheme


@pytest.mark.parametrize(("votes", "label"), [([5, 6, 6, 6, 6], 0), ([1, 1, 25], 1), ([1], 0), ([25], 4), ([13], 2)])
def test_votes_are_averaged_and_then_binned(votes, label):
    assert SST.mean_classes(sum(votes), len(votes)) == label


@pytest.mark.parametrize(
    "scheme", [SST, Scheme.slider("abc", ticks=7), Scheme.slider("abc", ticks=11, cuts=[0.3, 0.7])]
)
def test_binning_equals_exact_fractions(scheme):
    rng = random.Random(0)
    for _ in range(500):
        votes = [rng.randint(1, scheme.ticks) for _ in range(rng.randint(1, 6))]
        score = (Fraction(sum(votes), len(votes)) - 1) / (scheme.ticks - 1)
        assert scheme.mean_classes(sum(votes), len(votes)) == sum(score > cut for cut in scheme.cuts)
        assert scheme.mean_scores(sum(votes), len(votes)) == float(score)


def test_schemes_come_from_names_lists_and_files(tmp_path):
    assert load_scheme("EP") == EXPERIENCE_PROJECT
    assert load_scheme("sad, glad").classes == ("sad", "glad")
    (tmp_path / "scheme.yaml").write_text("\ufeffclasses: [no, maybe, yes]\r\nticks: 9\r\ncuts: [0.25, 3/4]\r\n")
    scheme = load_scheme(tmp_path / "scheme.yaml")
    assert scheme == Scheme.slider(["no", "maybe", "yes"], ticks=9, cuts=[Fraction(1, 4), Fraction(3, 4)])
    assert Scheme.from_json(scheme.to_json()) == scheme


@pytest.mark.parametrize(
    "text",
    ["classes: [a]", "classes: [a, A]", "classes: [a, b]\nticks: 1", "classes: [a, b]\nticks: 5\ncuts: [2]", "[", "a"],
)
def test_a_bad_scheme_file_is_named(text, tmp_path):
    (tmp_path / "scheme.yaml").write_text(text)
    with pytest.raises(SstError, match=r"scheme\.yaml"):
        load_scheme(tmp_path / "scheme.yaml")


def test_a_class_is_found_by_name_or_number():
    assert [SST.parse_class(text) for text in ("Very_Negative", " POSITIVE ", "2", "5", "fine")] == [
        0,
        3,
        2,
        None,
        None,
    ]
    stars = Scheme.categories(["1", "2", "3"])
    assert [stars.parse_class(text) for text in ("1", "3.0", "0")] == [0, 2, None]


def test_whole_numbers_as_people_write_them():
    assert {whole_number(text) for text in ("13", " 13 ", "13.0", "13,00", "+13", "'13", "013", "1.30E+01")} == {13}
    assert {whole_number(text) for text in ("1,234", "1 234", "1'234", "1,234.00")} == {1234}
    assert {whole_number(text) for text in ("", "12.5", "1.234", "1.000", "1.25e1", "x", "9" * 5000)} == {None}
