import random
import re
import sys

import numpy as np
import pytest

from sst_toolkit import SstError
from sst_toolkit.building.splits import assign_folds, assign_parts, group_keys, parse_shares
from sst_toolkit.trees.tokenization import (
    Tokenizer,
    detokenize,
    phrase_spellings,
    split_sentences,
    split_tokens,
    tokenize,
)
from sst_toolkit.trees.tokenization.markup import plain_text


@pytest.mark.parametrize(
    ("sentence", "tokens"),
    [
        ("This isn't a bad film.", "This is n't a bad film ."),
        ("It’s “fine” — I can’t say more…", "It 's `` fine '' -- I ca n't say more ..."),
        ('He said "no (twice)."', "He said `` no ( twice ) . ''"),
        ("A 'classic' of the '70s, cannot miss", "A ` classic ' of the '70s , can not miss"),
        ("Mr. Lee paid $3.50 for 1/2 of it!!!", "Mr. Lee paid $ 3.50 for 1/2 of it !!!"),
        ("See https://example.com/a?b=1, or #film :)", "See https://example.com/a?b=1 , or #film :)"),
        ('A "so-called effect."', "A `` so-called effect . ''"),
        ('the " new " one', "the `` new '' one"),
        ("\x1b[32mcafe\u0301\x1b[0m", "café"),
        ("Lovely.😀👍🏽", "Lovely . 😀 👍🏽"),
        ("-LRB- it is n't `` bad '' -RRB-", "( it is n't `` bad '' )"),
        ("Salt &amp; vinegar isn&#x27;t &amp;quot;food&amp;quot; &lt;3", "Salt & vinegar is n't `` food '' <3"),
        ("AT&amp;T sells &nothing; at all", "AT&T sells & nothing ; at all"),
        ('An un<b>real</b> <a href="/x?y=1">view</a><img src=v.png>!', "An unreal view !"),
        ("<sigh> if a <b or c> d", "< sigh > if a < b or c > d"),
        ("<style>p {x: 1}</style>Nice<!-- ad --> bed", "Nice bed"),
        ("Slow :/ but fun:) ^_^ <3<3 (see:/etc) 1<3", "Slow :/ but fun :) ^_^ <3 <3 ( see : /etc ) 1 < 3"),
        ("It won´t fit, they`re small, IʼM sad", "It wo n't fit , they 're small , I 'M sad"),
        ("»Fine«, „good“ and «bad»", "`` Fine '' , `` good '' and `` bad ''"),
        ("dull -lrb- very -rrb- , 1\\/2", "dull ( very ) , 1/2"),
        ("We shouldn't've gone, and aren't gonna", "We should n't 've gone , and are n't gon na"),
        ("won\u00adder\u200eful", "wonderful"),
    ],
)
def test_tokens_follow_sst(sentence, tokens):
    assert tokenize(sentence) == tokens.split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee came at 8 a.m. on Monday.", "Why?", "No idea."],
        ['"Run!" she said.', "“We ran.”", "The end."],
        ["it is slow . . . and long .", "i left ."],
        ["Seat no. 9 was broken.", "I said no.", "Kim et al. agree.", "J.K. Lee is a Ph.D.: a rare one."],
        ["2. Soft sheets (approx. 40 oz. each).", "What a feat.", "Kim won."],
        ["Made in the U.S.", "It shows."],
        ["Works! :)", "Buy it. 😀", "See node.js or Shop.Com for more."],
        ["<b>Clean room.</b>", "<i>Loud</i> street."],
    ],
)
def test_sentences_are_split_and_kept_as_written(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize("gap", ["", "<br>", "</p><p>", "&lt;br /&gt;", "\n\n", "\r\n\r\n", "\\n\\n"])
def test_a_sentence_ends_with_no_space_or_at_markup(gap):
    found = Tokenizer().split(f"It broke.{gap}Avoid!{gap}Really.{gap}the end")
    assert [sentence.tokens for sentence in found] == [
        ["It", "broke", "."],
        ["Avoid", "!"],
        ["Really", "."],
        ["the", "end"],
    ]


@pytest.mark.parametrize(
    ("language", "text", "sentences"),
    [
        ("zh", "😀味道很好！价格&amp;服务一般。", ["😀 味道 很好 ！", "价格 & 服务 一般 。"]),
        ("ja", "この映画は長い。でも好き！", ["この 映画 は 長い 。", "でも 好き ！"]),
        (
            "de",
            "Am 3. Mai kam z.B. keine E-Mail :( Schade! #ärger",
            ["Am 3. Mai kam z.B. keine E-Mail :( Schade !", "#ärger"],
        ),
        (
            "fr",
            "L'hôtel n’est pas mal<br>Voir https://example.com/a",
            ["L' hôtel n’ est pas mal", "Voir https://example.com/a"],
        ),
    ],
)
def test_other_languages_have_their_own_rules(language, text, sentences):
    assert [" ".join(sentence.tokens) for sentence in Tokenizer(language).split(text)] == sentences


def test_only_other_languages_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    assert Tokenizer("en-GB").split("Fine.") and Tokenizer("de", tokenized=True).split("Gut .")
    with pytest.raises(SstError, match=r"\[languages\]"):
        Tokenizer("de")


def test_a_country_is_not_a_language():
    with pytest.raises(SstError, match="such as ja"):
        Tokenizer("jp")


@pytest.mark.parametrize("language", ["en", "fr"])
def test_offsets_are_ordered_and_give_each_token_as_written(language):
    rng, tokenizer = random.Random(0), Tokenizer(language)
    pieces = [*"a B.,!'\"()-:<&’“\n😀好", "e\u0301", "&amp;", "<i>", "<br>", "n't", "Mr.", ". . .", ":)", "\u00ad"]
    for _ in range(1000):
        text, previous = "".join(rng.choices(pieces, k=rng.randint(1, 12))), 0
        for sentence in tokenizer.split(text):
            assert text.startswith(sentence.text, sentence.start)
            for token, start, end in zip(sentence.tokens, sentence.token_start, sentence.token_end, strict=True):
                assert max(previous, sentence.start) <= start < end <= sentence.start + len(sentence.text)
                assert re.findall(r"\w", token) == re.findall(r"\w", plain_text(text[start:end]).text), text
                previous = end


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I can't say “wow” (yet), but it's 50% off at $3!", "en"),
        ("She said ‘no’... The kids' room ain't gonna do :(", "en"),
        ("L'eau est froide.", "fr"),
        ("„Gut“, sagte er.", "de"),
        ("味道很好，iPhone 6不错。", "zh"),
    ],
)
def test_tokens_are_shown_as_people_write_them(text, language):
    assert detokenize(next(phrase_spellings(text, language))) == text


def test_a_phrase_cut_anywhere_is_shown_whole():
    assert [detokenize(part) for part in ("n't bad", "`` so", "ca", "bad '' .", "")] == [
        "n't bad",
        "“so",
        "ca",
        "bad”.",
        "",
    ]


def test_typed_text_also_finds_the_phrases_of_version_1():
    assert list(phrase_spellings("I <3 tea &amp; cake")) == ["I <3 tea & cake", "I < 3 tea & amp ; cake"]
    assert "soup , etc." in phrase_spellings("soup, etc.")


def test_tokenized_lines_split_only_on_plain_spaces():
    assert split_tokens(" -LRB-  8\u00a01\\/2\tisn't ") == ["(", "8\u00a01/2", "isn't"]


def test_no_letter_is_lost_from_any_text():
    rng = random.Random(0)
    pieces = [*"ab É.,!?'\"()-*#@:/’“\n\x01\u00a0😀", "n't", "http://x", "...", "Mr."]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 15)))
        tokens = [token for sentence in split_sentences(text) for token in tokenize(sentence)]
        assert re.findall(r"\w", "".join(tokens)) == re.findall(r"\w", text)
        assert all(token and not re.search(r"[\x00-\x20]", token) for token in tokens), text


def test_splits_are_exact_stratified_and_seeded():
    groups, labels = group_keys([f"text {number}" for number in range(1000)]), np.arange(1000) < 100
    parts = assign_parts(groups, labels, parse_shares("49/21/30"), seed=1)
    assert np.bincount(parts).tolist() == [490, 210, 300]
    assert np.bincount(parts[labels]).tolist() == [49, 21, 30]
    assert (assign_parts(groups[::-1], labels[::-1], parse_shares("49/21/30"), seed=1) == parts[::-1]).all()
    assert (assign_parts(groups, labels, parse_shares("49/21/30"), seed=2) != parts).any()


def test_identical_texts_share_a_fold():
    texts = [f"Text {number}" for number in range(50)] + [f"text  {number}" for number in range(50)]
    folds = assign_folds(texts, np.arange(100) % 3, k=5)
    assert (folds[:50] == folds[50:]).all()
    assert np.bincount(folds).tolist() == [20] * 5


@pytest.mark.parametrize("split", ["80/10/5", "80", "a/b/c", "110/-5/-5", "nan/1/1"])
def test_a_bad_split_is_refused(split):
    with pytest.raises(SstError, match="add up to 100"):
        parse_shares(split)
