import csv

import pytest
from playwright.sync_api import expect

from browsing import DESKTOP, HOSTILE, PHONE, bank_of, checked_page
from builders import right_branching
from sst_toolkit import Treebank, build_treebank

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)


def begin(tab, link):
    tab.goto(link)
    tab.click("#start")


def wait_for(tab, done):
    expect(tab.locator("#progress")).to_have_attribute("value", str(done))


def collected(sst, bank, config="phrases"):
    assert sst("job", "collect", bank).exit_code == 0
    bank = Treebank.open(bank)
    texts = {row["phrase_id"]: row["text"] for row in bank.table(config).to_pylist()}
    return sorted((texts[vote["phrase_id"]], vote["value"]) for vote in bank.table("votes").to_pylist())


def test_hostile_phrases_show_as_text_and_come_back_right_by_keyboard(browser, serve, sst, tmp_path):
    bank = bank_of([text.replace(" ", "\u00a0") for text in HOSTILE], tmp_path)
    texts = Treebank.open(bank).table("phrases")["text"].to_pylist()
    _, links = serve(bank, "--invite", "ann")
    given = []
    with checked_page(browser, links["url"]) as tab:
        tab.goto(links["judges"]["ann"])
        expect(tab.locator("#instructions")).to_be_visible()
        tab.keyboard.press("Enter")
        for done in range(len(texts)):
            given.append((tab.text_content("#phrase"), 2 + 4 * (done % 6)))
            # The first Enter finds the slider untouched.
            for key in ("Enter", str(done % 6 + 1), "ArrowRight", "Enter"):
                tab.keyboard.press(key)
            wait_for(tab, done + 1)
        expect(tab.locator("#end-title")).to_have_text("Thank you")
        tab.keyboard.press("u")
        wait_for(tab, len(texts) - 1)
        assert tab.text_content("#phrase") == given[-1][0]
        expect(tab.locator("#next")).to_be_disabled()
        tab.keyboard.press("End")
        tab.keyboard.press("Enter")
        given[-1] = given[-1][0], 25
        wait_for(tab, len(texts))

        tab.goto(links["owner"])
        expect(tab.locator("#summary")).to_contain_text(f"{len(texts)} votes are in")
        assert set(tab.locator("#latest td:first-child").all_text_contents()) == set(texts)
        tab.fill("#new-name", "bo")
        tab.keyboard.press("Enter")
        expect(tab.locator("#judges td:first-child")).to_have_text(["ann", "bo"])
    assert sorted(text for text, _ in given) == sorted(texts)
    assert collected(sst, bank) == sorted(given)


def test_participants_point_at_the_slider_by_mouse_and_by_touch_and_get_the_code(browser, serve, sst, words):
    _, links = serve(words, "--quota", 3, "--completion-code", "<b>C0DE")
    given = take_part(browser, links, "5f1a", DESKTOP) + take_part(browser, links, "60be", PHONE)
    assert collected(sst, words) == sorted(given)


def take_part(browser, links, participant, device):
    given = []
    with checked_page(browser, links["url"], device) as tab:
        press = tab.tap if device is PHONE else tab.click
        begin(tab, f"{links['study']}?PROLIFIC_PID={participant}&STUDY_ID=1")
        for done, (target, value) in enumerate([(".track", 13), (".caption >> nth=5", 21), (".tick >> nth=2", 3)]):
            expect(tab.locator("#next")).to_be_disabled()
            expect(tab.locator("#undo")).to_be_in_viewport(ratio=1)
            given.append((tab.text_content("#phrase"), value))
            press(target, force=True)
            if device is DESKTOP and value == 3:
                tab.mouse.down()
                tab.mouse.move(0, 0)
                tab.mouse.up()
                given[-1] = given[-1][0], 1
            press("#next")
            wait_for(tab, done + 1)
        expect(tab.locator("#code")).to_have_text("<b>C0DE")

        tab.goto(links["study"])
        tab.fill("#participant", participant.upper())
        press("text=Begin")
        expect(tab.locator("#code")).to_have_text("<b>C0DE")
    return given


def test_categories_on_documents_with_a_lost_acknowledgement(browser, serve, sst, tmp_path):
    with (tmp_path / "texts.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["text"], ["It rained. <b>We</b> sang."], ["We lost. So what?"]])
    scheme = "calm,<i>glad</i>,sad"
    bank = build_treebank(tmp_path / "texts.csv", tmp_path / "bank", scheme=scheme, parser=right_branching).path
    (tmp_path / "instructions.txt").write_bytes(b"\xef\xbb\xbfPick <one>.\r\nThanks.\r\n")
    _, links = serve(bank, "--instructions", tmp_path / "instructions.txt")
    with checked_page(browser, links["url"]) as tab:
        begin(tab, links["judges"]["link-3"])
        assert tab.text_content("#instructions-text") == "Pick <one>.\nThanks."
        given = [(tab.text_content("#phrase"), 1)]
        tab.route("**/votes", lambda route: (route.fetch(), route.abort()), times=1)
        tab.get_by_role("radio", name="<i>glad</i>").click()
        tab.click("#next")
        wait_for(tab, 1)
        given.append((tab.text_content("#phrase"), 0))
        for key in ("2", "ArrowLeft", "Enter"):
            tab.keyboard.press(key)
        wait_for(tab, 2)
    assert collected(sst, bank, "documents") == sorted(given)
