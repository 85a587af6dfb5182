import json
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from itertools import takewhile
from urllib.parse import urlsplit

import httpx
import pytest
import uvicorn

from browsing import bank_of
from sst_annotate.jobs.selection import Selection
from sst_annotate.page import server
from sst_annotate.page.judges import invite
from sst_annotate.page.settings import PageSettings
from sst_annotate.page.site import open_site
from sst_annotate.page.studies import join


@pytest.fixture
def words(tmp_path):
    """An unlabelled treebank of six phrases."""
    return bank_of(["good", "bad", "dull", "fine", "odd", "warm"], tmp_path)


class Page:
    """The page without HTTP, on a clock that the test moves."""

    def __init__(self, stack):
        self._stack, self.now = stack, 0.0

    def start(self, bank, settings=None, **selection):
        self._stack.close()
        self.site = self._stack.enter_context(open_site(bank, Selection(**selection), settings or PageSettings()))
        self.desk = self.site.desk
        self.desk.clock = self._tick
        return self

    def _tick(self):
        self.now += 0.001
        return self.now

    def judge(self, name):
        store, study = self.desk.store, self.site.study
        return join(store, study.token, name) if study else invite(store, name)

    def next(self, name):
        return self.desk.next(self.judge(name))

    def vote(self, name, item, value):
        return self.desk.vote(self.judge(name), item["ticket"], value)

    def undo(self, name, item):
        return self.desk.undo(self.judge(name), item["ticket"])

    def answer_all(self, name, value_of=lambda text: 13):
        texts, state = [], self.next(name)
        while item := state["item"]:
            texts.append(item["text"])
            state = self.vote(name, item, value_of(item["text"]))
        return texts


@pytest.fixture
def page():
    with ExitStack() as stack:
        yield Page(stack)


@pytest.fixture(scope="module")
def serve():
    """Start `sst job serve` as a process of its own, and return it with the links that it prints."""
    with ExitStack() as stack:

        def start(bank, *options, port=0, before="pass"):
            arguments = ["job", "serve", str(bank), "--json", "--port", str(port), *map(str, options)]
            command = [sys.executable, "-c", f"{before}; from sst_cli.main import main; main()", *arguments]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, json.loads("".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}")

        yield start


class Live:
    """The server in a thread of this process, which starts far sooner than the command."""

    def __init__(self, http):
        self.http, self.port, self.servers, self._thread = http, 0, [], None

    def start(self, bank, selection=None, options=None, **settings):
        """Start it, or start it again on the same port, and return its links."""
        self.stop()
        ready = Future()

        def run():
            choices = {"selection": Selection(**selection or {}), "settings": PageSettings(**settings)}
            try:
                server.serve(bank, on_ready=ready.set_result, port=self.port, **choices, **options or {})
            except Exception as error:
                ready.set_exception(error)

        self._thread = threading.Thread(target=run)
        self._thread.start()
        self.links = ready.result()
        self.port = self.port or urlsplit(self.links["url"]).port
        return self.links

    def stop(self):
        for running in self.servers:
            running.should_exit = running.force_exit = True
        if self._thread:
            self._thread.join()

    def owner(self, route, body=None):
        address = f"{self.links['owner']}/{route}"
        return (self.http.get(address) if body is None else self.http.post(address, json=body)).json()

    def join(self, participant, link=None, **fields):
        reply = self.http.post(f"{link or self.links['study']}/join", json={"participant": participant, **fields})
        return self.links["url"] + reply.json()["path"]

    def next(self, link):
        return self.http.post(f"{link}/next").json()

    def answer(self, link, most=1_000, value_of=lambda text: 13):
        """Give up to so many answers, and return the judge's state."""
        state = self.next(link)
        for _ in range(most):
            if item := state["item"]:
                vote = {"ticket": item["ticket"], "value": value_of(item["text"]), "seconds": 2}
                state = self.http.post(f"{link}/votes", json=vote).json()
        return state


@pytest.fixture(scope="session")
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def live(http, monkeypatch):
    live = Live(http)

    class Server(uvicorn.Server):
        def __init__(self, config):
            super().__init__(config)
            live.servers.append(self)

    monkeypatch.setattr(uvicorn, "Server", Server)
    yield live
    live.stop()
