"""Random steps in the lives of several copies of one treebank, against a plain ledger for each.

Every vote is simulated. SST_COPY_STEPS sets the number of steps. Each life has a seed of its own, so a long run can be
split among processes by SST_FIRST_SEED or by pytest's -n.
"""

import os
import random
import shutil
import threading
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest

from builders import right_branching
from keeping import check_merges, copy_folder, published, write
from labelling import write_csv
from sst_annotate import Selection, aggregate, collect_votes, import_votes, withdraw_machine, withdraw_votes
from sst_annotate.page.judges import invite
from sst_annotate.page.settings import PageSettings
from sst_annotate.page.site import open_site
from sst_toolkit import (
    SstError,
    Treebank,
    add_to_treebank,
    build_treebank,
    correct_treebank,
    merge_treebanks,
    phrase_id,
    remove_from_treebank,
)
from sst_toolkit.treebank.editing import edit_treebank
from sst_toolkit.treebank.private import page_answers
from sst_toolkit.votes.pseudonyms import Workers, private_folder

STEPS = int(os.environ.get("SST_COPY_STEPS", 1_000 if os.environ.get("CI") else 100))
FIRST_SEED = int(os.environ.get("SST_FIRST_SEED", 0))
STEPS_A_LIFE = 50
LASTING, ALL_TEXTS = {0, 3}, range(9)


def phrases_of(texts):
    """Texts share their second words, so that a removed phrase can come back with another text."""
    return sorted({phrase for n in texts for phrase in (f"a{n}", f"b{n % 3}", f"a{n} b{n % 3}")})


@dataclass
class Public:
    """`votes` has every answer of each (worker, phrase), the one that counts last. `decided` has (time, value)."""

    texts: set
    votes: dict = field(default_factory=dict)
    decided: dict = field(default_factory=dict)
    erased: set = field(default_factory=set)
    machine_answers: set = field(default_factory=set)
    with_shop: set = field(default_factory=set)

    def holds(self, kind, *subjects):
        entries = [self.decided[kind, subject] for subject in subjects if (kind, subject) in self.decided]
        return max(entries)[1] if entries else None

    def stands(self, vote):
        return not self.holds("withdrawn", vote, vote[0])

    def tidy(self, private):
        self.erased |= private.erased
        private.erased |= self.erased
        self.texts -= {text for text, (_, is_out) in private.removed.items() if is_out}
        phrases = phrases_of(self.texts)

        def lives(subject):
            worker, phrase = subject if isinstance(subject, tuple) else (subject, None)
            return not {subject, worker} & self.erased and phrase in (None, *phrases)

        self.machine_answers = {answer for answer in self.machine_answers if answer[1] in phrases}
        self.with_shop &= self.texts
        self.votes = {vote: answers for vote, answers in self.votes.items() if lives(vote)}
        self.decided = {key: entry for key, entry in self.decided.items() if lives(key[1])}


@dataclass
class Private:
    names: set = field(default_factory=set)
    erased: set = field(default_factory=set)
    removed: dict = field(default_factory=dict)
    page: dict = field(default_factory=dict)


@dataclass
class Copy:
    path: object
    public: Public
    private: Private


def latest(*dictionaries):
    return {key: max(of[key] for of in dictionaries if key in of) for key in set().union(*dictionaries)}


class World:
    def __init__(self, folder, seed):
        self.folder, self.rng, self.clock, self.people, self.secrets = folder, random.Random(seed), count(1), {}, {}
        self.opinions, self.has_documents = {("ann", "a0"): 20}, seed % 2
        bank = build_treebank(
            output=folder / "first", votes=self.sheet(self.opinions), **self.sources({0, 1, 2, 3}, {3})
        )
        self.copies = [Copy(bank.path, Public({0, 1, 2, 3}, {("ann", "a0"): [20]}, with_shop={3}), Private({"ann"}))]

    def sources(self, texts, with_shop):
        if not self.has_documents:
            trees = "".join(f"(-1 (-1 a{n}) (-1 b{n % 3}))\n" for n in sorted(texts))
            return {"sources": write(self.folder / "trees.txt", trees)}
        rows = [{"text": f"a{n} b{n % 3}", "shop": f"shop{n}" * (n in with_shop)} for n in sorted(texts)]
        return {
            "sources": write_csv(self.folder / "texts.csv", rows),
            "keep_columns": "shop",
            "parser": right_branching,
        }

    def sheet(self, answers):
        rows = [{"phrase": phrase, "worker": worker, "value": value} for (worker, phrase), value in answers.items()]
        return write_csv(self.folder / "sheet.csv", rows)

    def decide(self, copy, kind, subject, value):
        copy.public.decided[kind, subject] = next(self.clock), value

    def pseudonym(self, worker):
        return next(pseudonym for pseudonym, name in self.people.items() if name == worker)

    # Steps that write to one copy. The ledger has been brought up to date, and the folder has not.

    def send_sheet(self, copy):
        """From a new worker, or from one whom this register knows or would give the same pseudonym."""
        secret = Workers(copy.path).secret
        known = copy.private.names | {worker for worker, home in self.secrets.items() if home == secret}
        known = sorted(worker for worker in known if not worker.startswith("page"))
        worker = self.rng.choice(known) if known and self.rng.random() < 0.75 else f"worker{next(self.clock)}"
        answers = {}
        for vote in ((worker, phrase) for phrase in self.rng.sample(phrases_of(copy.public.texts), 3)):
            self.opinions.setdefault(vote, self.rng.randint(1, 12))
            self.opinions[vote] = answers[vote] = min(25, self.opinions[vote] + (self.rng.random() < 0.3))
        import_votes(copy.path, self.sheet(answers), unnamed="new")
        if worker not in self.people.values():
            self.secrets[worker] = Workers(copy.path).secret
        copy.private.names.add(worker)
        for vote, value in answers.items():
            if vote not in copy.public.votes:
                copy.public.votes[vote] = [value]
            elif value not in copy.public.votes[vote] and copy.public.stands(vote):
                copy.public.votes[vote].append(value)
                self.decide(copy, "answer", vote, value)

    def withdraw(self, copy):
        if not copy.public.votes:
            return self.relabel(copy)
        vote, action = self.rng.choice(sorted(copy.public.votes)), self.rng.choice([*"wwrrre"])
        phrase = self.rng.choice([None, vote[1]])
        withdraw_votes(copy.path, self.pseudonym(vote[0]), phrase=phrase, restore=action == "r", erase=action == "e")
        subject, public = vote if phrase else vote[0], copy.public
        states = {public.stands(other) for other in public.votes if subject in (other, other[0])}
        states |= set() if phrase else {not public.holds("withdrawn", subject)}
        if action == "e":
            public.erased.add(subject)
        elif (action == "w") in states:
            self.decide(copy, "withdrawn", subject, action == "w")

    def exclude(self, copy):
        if not copy.public.votes:
            return self.relabel(copy)
        worker = self.rng.choice(sorted(copy.public.votes))[0]
        is_out = not copy.public.holds("excluded", worker)
        aggregate(copy.path, **{"exclude" if is_out else "include": self.pseudonym(worker)})
        self.decide(copy, "excluded", worker, is_out)

    def ask_a_machine(self, copy):
        if copy.public.holds("machine out", machine := self.rng.choice(["llm", "rules"])):
            return self.withdraw_machine(copy)
        answered = {phrase for judge, phrase, _ in copy.public.machine_answers if judge == machine}
        if not (phrases := sorted(set(self.rng.sample(phrases_of(copy.public.texts), 3)) - answered)):
            return self.relabel(copy)
        value = self.rng.choice([1, 25])
        sheet = write_csv(self.folder / "machine.csv", [{"phrase": phrase, "value": value} for phrase in phrases])
        import_votes(copy.path, sheet, machine=machine)
        copy.public.machine_answers |= {(machine, phrase, value) for phrase in phrases}

    def withdraw_machine(self, copy):
        if not copy.public.machine_answers:
            return self.relabel(copy)
        machine = self.rng.choice(sorted(copy.public.machine_answers))[0]
        is_out = not copy.public.holds("machine out", machine)
        withdraw_machine(copy.path, machine, restore=not is_out)
        self.decide(copy, "machine out", machine, is_out)

    def correct(self, copy):
        phrase, label = self.rng.choice(phrases_of(copy.public.texts)[-4:]), self.rng.choice([None, None, 0, 4])
        correct_treebank(copy.path, labels={phrase: label})
        if label != copy.public.holds("label", (None, phrase)):
            self.decide(copy, "label", (None, phrase), label)

    def add(self, copy):
        text, readmit = self.rng.choice(ALL_TEXTS), self.rng.random() < 0.5
        with_shop = self.rng.choice([set(), {text}])
        add_to_treebank(copy.path, readmit=readmit, **self.sources({text}, with_shop))
        copy.public.with_shop |= with_shop - copy.public.texts
        if readmit and copy.private.removed.get(text, (0, False))[1]:
            copy.private.removed[text] = next(self.clock), False
        copy.public.texts.add(text)

    def remove(self, copy):
        if not (texts := sorted(copy.public.texts - LASTING)):
            return self.relabel(copy)
        text = self.rng.choice(texts)
        rows = Treebank.open(copy.path).table("sentences").to_pylist()
        [row] = [row for row in rows if row["tokens"][0] == f"a{text}"]
        remove_from_treebank(copy.path, self.rng.choice([row["id"], row["document_id"] or row["id"]]))
        copy.private.removed[text] = next(self.clock), True

    def rebuild(self, copy):
        barred = {text for text, (_, is_out) in copy.private.removed.items() if is_out}
        build_treebank(output=copy.path, **self.sources(copy.public.texts | barred, copy.public.with_shop))

    def relabel(self, copy):
        aggregate(copy.path)

    def collect(self, copy):
        if not copy.private.page:
            return self.relabel(copy)
        collect_votes(copy.path)
        copy.public.votes = {vote: [value] for vote, value in copy.private.page.items()} | copy.public.votes
        copy.private.names |= {worker for worker, _ in copy.private.page}

    def write(self, copy, step):
        copy.public.tidy(copy.private)
        step(self, copy)
        copy.public.tidy(copy.private)
        content = published(copy.path)
        gone = set(ALL_TEXTS) - copy.public.texts
        assert not any(f"'a{n}'" in content or f"shop{n}" in content or phrase_id(f"a{n}") in content for n in gone)
        assert not any(pseudonym in content for pseudonym, name in self.people.items() if name in copy.public.erased)

    # Steps on folders.

    def serve(self, copy):
        if not copy.private.names:
            return
        (asked := self.folder / "asked.txt").write_text("a0\na3\nb0\n")
        worker = f"page{next(self.clock)}"
        with open_site(copy.path, Selection(judges=99, phrases=asked), PageSettings()) as site:
            state = site.desk.next(judge := invite(site.desk.store, worker))
            while item := state["item"]:
                copy.private.page[worker, item["text"]] = value = self.rng.randint(1, 25)
                state = site.desk.vote(judge, item["ticket"], value)

    def clone(self, copy):
        with_private = self.rng.random() < 0.6
        path = copy_folder(copy.path, f"copy{next(self.clock)}", private=with_private)
        self.keep(Copy(path, deepcopy(copy.public), deepcopy(copy.private) if with_private else Private()))

    def copy_over(self, copy):
        """A pull, or a backup put back: the private folder stays."""
        if (other := self.rng.choice(self.copies)) is not copy:
            copy_folder(other.path, copy.path.name, private=False)
            copy.public = deepcopy(other.public)

    def restore(self, copy):
        """Both folders are put back."""
        if (other := self.rng.choice(self.copies)) is not copy:
            shutil.rmtree(private_folder(copy.path), ignore_errors=True)
            copy_folder(other.path, copy.path.name)
            copy.public, copy.private = deepcopy((other.public, other.private))

    def kill(self, copy):
        """A kill leaves the folders as they are at that moment, so put back what they were before a random write."""
        self.write(copy, World.relabel)
        before, card, writes = deepcopy(copy), (copy.path / "README.md").read_bytes(), count(self.rng.randrange(8), -1)
        snapshot, step = (
            self.folder / "killed",
            self.rng.choice([World.withdraw, World.remove, World.add, World.send_sheet]),
        )

        def skip_staged(folder, names):
            return names if folder.endswith("staging") else []

        def watched(function):
            def call(path, *arguments, **options):
                # Other threads only stage shards, and a temporary file's deletion changes nothing.
                is_change = ("partial" not in str(path) or arguments) and ".sst-staging/." not in str(path)
                if threading.current_thread() is threading.main_thread() and is_change and not next(writes):
                    for source in filter(Path.exists, (copy.path, private_folder(copy.path))):
                        shutil.copytree(source, snapshot / source.name, ignore=skip_staged)
                return function(path, *arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(os, name, watched(getattr(os, name)))
            self.write(copy, step)
        if snapshot.exists():
            self.learn_names(copy)
            is_committed = (snapshot / copy.path.name / "README.md").read_bytes() == (
                copy.path / "README.md"
            ).read_bytes()
            if not is_committed or card == (copy.path / "README.md").read_bytes():
                copy.public, copy.private = before.public, before.private
            for folder in (copy.path, private_folder(copy.path)):
                shutil.rmtree(folder, ignore_errors=True)
            for folder in snapshot.iterdir():
                folder.rename(self.folder / folder.name)
            snapshot.rmdir()
            with edit_treebank(copy.path):
                pass
            published(copy.path)

    def merge(self, copy):
        if (other := self.rng.choice(self.copies)) is copy:
            return
        path, sides = self.folder / f"merged{next(self.clock)}", (copy, other)
        try:
            conflicts = merge_treebanks([copy.path, other.path], path)["conflicts"]
        except SstError as error:
            [side] = [side for side in sides if f"collect {side.path}`" in error.hint]
            assert side.private.page.keys() - side.public.votes.keys()
            self.write(side, World.collect)
            return self.check(side)
        for side in sides:
            gone = side.public.erased | side.private.erased
            assert all(vote in side.public.votes or {vote, vote[0]} & gone for vote in side.private.page)
        # Either side's labelling page may go on, as both have been collected.
        lead = next(side for side in sides if page_answers(side.path) == page_answers(path))
        private = Private(
            copy.private.names | other.private.names,
            copy.private.erased | other.private.erased,
            latest(copy.private.removed, other.private.removed),
            dict(lead.private.page),
        )
        public = Public(
            copy.public.texts | other.public.texts,
            decided=latest(copy.public.decided, other.public.decided),
            erased=copy.public.erased | other.public.erased,
            machine_answers=copy.public.machine_answers | other.public.machine_answers,
            with_shop=copy.public.with_shop | other.public.with_shop,
        )
        for vote in {*copy.public.votes, *other.public.votes}:
            public.votes[vote] = [value for side in (other, copy) for value in side.public.votes.get(vote, [])]
        public.tidy(private)
        stored = self.answers(Treebank.open(path))
        for vote, answers in public.votes.items():
            rivals = [side.public.votes[vote] for side in sides if vote in side.public.votes]
            if revised := public.holds("answer", vote):
                answers.append(revised)
            elif rivals[0][-1] != rivals[-1][-1]:
                # Nothing says which is later, so either may count, and the merge must say so when it first meets them.
                is_news = rivals[0][-1] not in rivals[1] and rivals[1][-1] not in rivals[0]
                assert not is_news or phrase_id(vote[1]) in [conflict["text"] for conflict in conflicts]
                answers += [value for value in answers if (vote[0], phrase_id(vote[1]), value) in stored]
        self.keep(Copy(path, public, private))

    def keep(self, copy):
        self.copies.append(copy)
        self.check(copy)
        if len(self.copies) > 4:
            path = self.copies.pop(self.rng.randrange(4)).path
            for folder in (path, private_folder(path)):
                shutil.rmtree(folder, ignore_errors=True)

    def learn_names(self, copy):
        for pseudonym, name in Workers(copy.path).names.items():
            assert self.people.setdefault(pseudonym, name) == name

    def answers(self, bank):
        """Whether each answer that has not been replaced stands."""
        rows = [*bank.table("votes").to_pylist(), *bank.table("withdrawn_votes").to_pylist()]
        rows = [row for row in rows if row.get("reason") != "replaced"]
        answers = {(self.people[row["worker"]], row["phrase_id"], row["value"]): "reason" not in row for row in rows}
        assert len(answers) == len(rows)
        return answers

    def check(self, copy):
        self.learn_names(copy)
        bank, public = Treebank.open(copy.path), copy.public
        assert self.answers(bank) == {
            (vote[0], phrase_id(vote[1]), answers[-1]): public.stands(vote) for vote, answers in public.votes.items()
        }
        sums, sizes = Counter(), Counter()
        for vote, answers in public.votes.items():
            if public.stands(vote) and not public.holds("excluded", vote[0]):
                sums[vote[1]], sizes[vote[1]] = sums[vote[1]] + answers[-1] - 1, sizes[vote[1]] + 1
        labels = {}
        for text in phrases_of(public.texts):
            voted = sum(5 * sums[text] > 24 * sizes[text] * cut for cut in range(1, 5)) if sizes[text] else -1
            labels[text] = voted if (corrected := public.holds("label", (None, text))) is None else corrected
        assert dict(zip(*bank.table("phrases", columns=["text", "label"]).to_pydict().values(), strict=True)) == labels
        assert sum(bank.card.rows["sentences"].values()) == len(public.texts)
        assert sorted((row["text"], row["shop"]) for row in bank.table("documents").to_pylist()) == [
            (f"a{n} b{n % 3}", f"shop{n}" if n in public.with_shop else None)
            for n in sorted(public.texts)
            if self.has_documents
        ]
        assert sorted(tuple(row.values()) for row in bank.table("machine_votes").to_pylist()) == sorted(
            (phrase_id(phrase), machine, value) for machine, phrase, value in public.machine_answers
        )
        assert list(bank.card.aggregation.withdrawn_machines) == [
            machine for machine in ("llm", "rules") if public.holds("machine out", machine)
        ]


WRITES = {
    World.send_sheet: 10,
    World.withdraw: 8,
    World.exclude: 2,
    World.ask_a_machine: 2,
    World.withdraw_machine: 1,
    World.correct: 3,
    World.add: 3,
    World.remove: 2,
    World.rebuild: 1,
    World.relabel: 0.5,
    World.collect: 1,
}
WEIGHTS = WRITES | {World.serve: 1, World.clone: 3, World.copy_over: 3, World.restore: 1, World.kill: 2, World.merge: 8}


def live(folder, seed, steps):
    world = World(folder, seed)
    world.check(world.copies[0])
    for step in [World.clone, *world.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=steps - 1)]:
        copy = world.rng.choice(world.copies)
        print(step.__name__, copy.path.name)
        if step in WRITES:
            world.write(copy, step)
        else:
            step(world, copy)
        if copy in world.copies:
            world.check(copy)
    return world


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + STEPS // STEPS_A_LIFE))
def test_copies_lose_double_and_revive_nothing(tmp_path, quick_files, seed):
    live(tmp_path, seed, STEPS_A_LIFE)
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + max(1, STEPS // 200)))
def test_merging_is_idempotent_and_needs_no_order(tmp_path, quick_files, seed):
    world = live(tmp_path, -1 - seed, 25)
    for copy in world.copies:
        world.write(copy, World.collect)
        world.check(copy)
    check_merges(*(copy.path for copy in world.copies[-2:]))
