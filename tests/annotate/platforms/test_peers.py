"""Jobs go out to a real Turkle and a real Label Studio, and are answered in Chromium with simulated votes.

    SST_TURKLE_ENV=… SST_LABEL_STUDIO_ENV=… pytest -m peers --basetemp FOLDER

The platforms' exports and screenshots stay in that folder. The files in tests/fixtures/platforms are such exports.
"""

import json

import httpx
import pytest

import peers
from labelling import (
    PHRASES,
    REACTIONS,
    SHOWN,
    answer,
    expected_labels,
    expected_tally,
    labels,
    read_csv,
    small_bank,
    tally,
)
from sst_annotate import Selection, export_job, import_votes
from sst_toolkit import Scheme

pytestmark = [pytest.mark.peers, pytest.mark.browser]
JUDGES = ["simulated1", "simulated2"]


@pytest.fixture(scope="module")
def turkle(tmp_path_factory):
    with peers.turkle(tmp_path_factory.mktemp("turkle"), JUDGES) as home:
        yield home


@pytest.fixture(scope="module")
def studio(tmp_path_factory, browser):
    """A signed-in page for each judge."""
    with (
        peers.label_studio(tmp_path_factory.mktemp("studio")) as home,
        peers.local_page(browser, home) as first,
        peers.local_page(browser, home) as second,
    ):
        pages = dict(zip(JUDGES, (first, second), strict=True))
        for judge, page in pages.items():
            page.request.get("/user/signup/")
            token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
            form = {"email": f"{judge}@example.org", "password": peers.PASSWORD, "csrfmiddlewaretoken": token}
            assert page.request.post("/user/signup/", form=form | {"how_find_us": "Other", "elaborate": "test"}).ok
        yield pages


def publish_on_turkle(home, job, judges):
    with httpx.Client(base_url=f"{home}/api", auth=("owner", peers.PASSWORD), trust_env=False, timeout=90) as api:
        project = {"name": job.name, "filename": "template.html", "html_template": (job / "template.html").read_text()}
        batch = {"name": job.name, "filename": "batch.csv", "csv_text": (job / "batch.csv").read_text()}
        batch["project"] = api.post("/projects/", json=project).raise_for_status().json()["id"]
        return api.post("/batches/", json=batch | {"assignments_per_task": judges}).raise_for_status().json()["id"]


def turkle_tasks(browser, home, batch, job, judge):
    """Yield each task's items. The task is submitted when the next is asked for."""
    with peers.local_page(browser, home) as page:
        page.goto("/login/")
        page.fill("[name=username]", judge)
        page.fill("[name=password]", peers.PASSWORD)
        with page.expect_navigation():
            page.press("[name=password]", "Enter")
        for _ in read_csv(job / "batch.csv"):
            page.goto(f"/batch/{batch}/accept_next_task/")
            frame = page.frame_locator("#task_assignment_iframe")
            assert not frame.locator("form").evaluate("form => form.checkValidity()"), "an untouched task can be sent"
            yield frame.locator(".sst-item").all()
            page.screenshot(path=job.with_suffix(".png"))
            with page.expect_navigation():
                frame.locator("#submitButton").click()


def turkle_results(home, batch, path):
    download = httpx.get(f"{home}/api/batches/{batch}/results/", auth=("owner", peers.PASSWORD), trust_env=False)
    path.write_bytes(download.raise_for_status().content)
    return path


def move(slider, position):
    slider.press("End" if position > 13 else "Home")
    for _ in range(25 - position if position > 13 else position - 1):
        slider.page.keyboard.press("ArrowLeft" if position > 13 else "ArrowRight")
    assert slider.input_value() == str(position)


def test_slider_job_on_turkle(turkle, browser, tmp_path):
    bank, job = small_bank(tmp_path), tmp_path / "job"
    export_job(bank, job, platform="mturk", selection=Selection(judges=2), task_size=12)
    batch = publish_on_turkle(turkle, job, 2)
    for judge in JUDGES:
        shown = []
        for items in turkle_tasks(browser, turkle, batch, job, judge):
            for item in items:
                shown.append(item.locator(".sst-text").inner_text())
                if answer(shown[-1], judge) == 13:
                    item.locator("input").click()
                else:
                    move(item.locator("input"), answer(shown[-1], judge))
        assert sorted(shown) == sorted(SHOWN)
    import_votes(bank, turkle_results(turkle, batch, tmp_path / "turkle.csv"))
    assert tally(bank) == expected_tally(JUDGES)
    assert labels(bank) == expected_labels(JUDGES)


def test_category_job_on_turkle(turkle, browser, tmp_path):
    bank, job = small_bank(tmp_path, scheme=Scheme.categories(REACTIONS)), tmp_path / "job"
    export_job(bank, job, platform="mturk", selection=Selection(judges=1))
    batch = publish_on_turkle(turkle, job, 1)
    for items in turkle_tasks(browser, turkle, batch, job, JUDGES[0]):
        for item in items:
            item.get_by_label(REACTIONS[answer(item.locator(".sst-text").inner_text(), JUDGES[0], 3) - 1]).check()
    import_votes(bank, turkle_results(turkle, batch, tmp_path / "turkle-categories.csv"))
    assert labels(bank) == {text: answer(text, JUDGES[0], 3) - 1 for text in PHRASES}


def studio_project(page, job, tasks):
    created = page.request.post(
        "/api/projects/", data={"title": "job", "label_config": (job / "config.xml").read_text()}
    )
    assert created.ok, created.text()
    upload = {"name": tasks.name, "mimeType": "application/json", "buffer": tasks.read_bytes()}
    assert page.request.post(f"/api/projects/{created.json()['id']}/import", multipart={"file": upload}).ok
    return created.json()["id"]


def studio_tasks(page, project, tasks):
    """Yield each task's text once the page shows exactly that. The task is submitted when the next is asked for."""
    page.goto(f"/projects/{project}/data?labeling=1")
    for task in json.loads(tasks.read_bytes()):
        page.wait_for_function(
            "text => document.querySelector('.htx-richtext, .lsf-htx-richtext')?.innerText === text",
            arg=task["data"]["text"],
        )
        yield task["data"]["text"]
        with page.expect_response(lambda sent: sent.request.method == "POST" and "/annotations" in sent.url):
            page.get_by_role("button", name="submit").first.click()


def studio_export(page, project, kind, path):
    path.write_bytes(page.request.get(f"/api/projects/{project}/export?exportType={kind}").body())
    return path


EXPORTS = {"JSON": ".json", "JSON_MIN": ".min.json", "CSV": ".csv"}


def test_slider_job_on_label_studio(studio, tmp_path):
    job = tmp_path / "job"
    export_job(small_bank(tmp_path), job, platform="label-studio", selection=Selection(judges=2))
    for number, (judge, page) in enumerate(studio.items(), 1):
        tasks = job / f"tasks-judge-{number}.json"
        project = studio_project(page, job, tasks)
        for index, text in enumerate(studio_tasks(page, project, tasks)):
            if not index:
                page.get_by_role("button", name="submit").first.click()
                page.get_by_text("is required").wait_for()
                page.get_by_role("button", name="OK").click()
                page.get_by_text("is required").wait_for(state="hidden")
            move(page.locator("input[type=range]"), answer(text, judge))
            if index == 1:
                page.screenshot(path=tmp_path / "studio.png")
        for kind, suffix in EXPORTS.items():
            studio_export(page, project, kind, tmp_path / f"studio-{number}{suffix}")
    for suffix in EXPORTS.values():
        bank = small_bank(tmp_path, f"bank{suffix}")
        import_votes(bank, [tmp_path / f"studio-{number}{suffix}" for number in (1, 2)])
        assert tally(bank) == expected_tally(JUDGES)
        assert labels(bank) == expected_labels(JUDGES)
        assert import_votes(bank, sorted(tmp_path.glob("studio-*")))["added"] == 0


def test_category_job_on_label_studio(studio, tmp_path):
    bank, job, page = small_bank(tmp_path, scheme=Scheme.categories(REACTIONS)), tmp_path / "job", studio[JUDGES[0]]
    export_job(bank, job, platform="label-studio", selection=Selection(judges=1, min_length=2))
    project = studio_project(page, job, job / "tasks-judge-1.json")
    for index, _ in enumerate(studio_tasks(page, project, job / "tasks-judge-1.json")):
        page.locator("input[type=radio]").nth(index % 3).click()
        if index == 3:
            with page.expect_response(lambda sent: sent.request.method == "POST" and "/annotations" in sent.url):
                page.get_by_role("button", name="skip").first.click()
            break
    *texts, skipped = [task["data"]["text"] for task in json.loads((job / "tasks-judge-1.json").read_bytes())]
    exports = [
        studio_export(page, project, kind, tmp_path / f"studio-categories{end}") for kind, end in EXPORTS.items()
    ]
    assert import_votes(bank, exports)["added"] == len(texts)
    assert [labels(bank)[text] for text in texts] == [index % 3 for index in range(len(texts))]
    assert labels(bank)[skipped] == -1
