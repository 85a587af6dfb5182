import json
import subprocess
import sys
from contextlib import ExitStack
from itertools import takewhile

import pytest

from browsing import bank_of
from sst_annotate.jobs.selection import Selection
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

        def start(bank, *options, port=0):
            arguments = ["job", "serve", str(bank), "--json", "--port", str(port), *map(str, options)]
            command = [sys.executable, "-c", "from sst_cli.main import main; main()", *arguments]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, json.loads("".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}")

        yield start
