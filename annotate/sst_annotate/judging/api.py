"""`judge`: a language model's answers for a treebank's phrases or documents."""

import re
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import TypedDict

import numpy as np

from sst_annotate.aggregation.machines import Machine, answers_of, stored_machines, usable_name
from sst_annotate.jobs.items import Items
from sst_annotate.jobs.selection import Selection, select
from sst_annotate.judging.asking import Prices, Run, Spending
from sst_annotate.judging.endpoint import KEY_VARIABLE, Endpoint, checked_address, warn_if_unencrypted
from sst_annotate.judging.journal import Journal
from sst_annotate.judging.prompts import DEFAULT_INSTRUCTIONS, Prompt, Question, batches
from sst_toolkit.arrays import Keys
from sst_toolkit.errors import SstError, excerpt
from sst_toolkit.io.files import StrPath, read_lines
from sst_toolkit.limits import MAX_INSTRUCTION_CHARS
from sst_toolkit.progress import NoteRecord, Notes, Progress, silent
from sst_toolkit.treebank.reader import Treebank
from sst_toolkit.treebank.written import WrittenPhrases

MAX_BATCH_SIZE, MAX_CONCURRENCY = 500, 100
_TEXTS_AT_ONCE = 5_000


class Judged(TypedDict):
    """What `judge` did. In a dry run, the requests, tokens and cost are estimates.

    Attributes:
        items: Those that were chosen, and `answered`, those of them that now have an answer.
        cost: At the given prices, if there are any.
        stored: All the answers that the treebank has from this machine.
    """

    dry_run: bool
    machine: str
    address: str
    unit: str
    items: int
    answered: int
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    reached_max_cost: bool
    stored: int
    notes: list[NoteRecord]


def judge(
    bank: StrPath,
    *,
    llm: str,
    base_url: str,
    name: str | None = None,
    instructions: StrPath | None = None,
    selection: Selection | None = None,
    input_price: float | None = None,
    output_price: float | None = None,
    max_cost: float | None = None,
    batch_size: int = 50,
    concurrency: int = 16,
    timeout: float = 600,
    key_env: str = KEY_VARIABLE,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Judged:
    """Ask a language model about what it has not answered yet, and store its answers apart from people's votes.

    **The texts are sent to `base_url`.** Whatever was answered is kept if the run is stopped or fails, so calling this
    again goes on from there. The answers become labels through `fill` and `aggregate(method="informed")`.

    Args:
        llm: The model, as the server calls it.
        base_url: The address of a server with OpenAI's chat API, up to `/v1`.
        name: What the treebank calls this judge. By default, the model's name.
        instructions: A text file that says what to judge. By default those that this machine had before, or ours.
        selection: What to ask about, in which order, and its `budget` of items. Each is asked about once.
        input_price: Of a million tokens, in any currency, as is `output_price`.
        max_cost: The most that this call may spend, at those prices.
        timeout: Seconds to wait for a reply. Its items are then left for a later call, as it may have been billed.
        key_env: The environment variable that holds the server's key, if it needs one.
        dry_run: Send nothing and change nothing.
    """
    bank, address, notes = Treebank.open(bank), checked_address(base_url), Notes()
    selection, prices = selection or Selection(), _prices(input_price, output_price, max_cost)
    if not (1 <= batch_size <= MAX_BATCH_SIZE and 1 <= concurrency <= MAX_CONCURRENCY and 0 < timeout < 1e6):
        cause = f"a request holds 1 to {MAX_BATCH_SIZE} items, and 1 to {MAX_CONCURRENCY} go at once, with a time-out"
        raise SstError(cause, hint="Check --batch-size, --concurrency and --timeout.")
    if not llm.strip():
        raise SstError("no model is named", hint="Give --llm the name by which the server knows it.")
    warn_if_unencrypted(address)
    name = usable_name(bank, name or _public_name(llm))
    journal = Journal(bank, name)
    with nullcontext() if dry_run else journal.held():
        if not dry_run:
            notes.add("answers of a run that was cut short, now stored", journal.collect(notes, progress))
        bank, pending = Treebank.open(bank), journal.read()
        # The run that was cut short may have spelled the name in another case.
        name = pending.machine.judge if pending else usable_name(bank, name)
        earlier = [*stored_machines(bank), *([pending.machine] if pending else [])]
        machine = _machine(name, _public_name(llm), instructions, earlier)
        known = answers_of(bank.table("machine_votes"), name)[0]
        known = np.union1d(known, pending.keys) if pending else np.unique(known)
        prompt = Prompt(bank.scheme, str(machine.instructions))
        plan = _Plan(bank, selection, known, prompt, batch_size, notes, progress)
        is_capped = max_cost is not None and plan.cut_to(max_cost, prices)
        spending, answered = plan.estimate() if dry_run else Spending(), 0
        if not dry_run and len(plan.items):
            with closing(Endpoint(address, llm.strip(), key_env, timeout)) as endpoint:
                save = partial(journal.add, machine)
                run = Run(endpoint, prompt, save, notes, concurrency=concurrency, prices=prices, max_cost=max_cost)
                try:
                    run.ask(plan.batches(), len(plan.items), progress)
                except SstError as error:
                    kept = " What was answered is stored, and will not be asked again." if run.answered else ""
                    raise SstError(error.cause, hint=f"{error.hint}{kept}") from None
                finally:
                    answered = journal.collect(notes, progress)
            spending, is_capped = run.spending, is_capped or run.reached_max_cost
    return {
        "dry_run": dry_run,
        "machine": name,
        "address": address,
        "unit": selection.unit_in(bank),
        "items": len(plan.items),
        "answered": answered,
        "requests": spending.requests,
        "input_tokens": spending.input_tokens,
        "output_tokens": spending.output_tokens,
        "cost": None if input_price is None else prices.of(spending.input_tokens, spending.output_tokens),
        "reached_max_cost": is_capped,
        "stored": len(known) + answered,
        "notes": notes.to_json(),
    }


class _Plan:
    """The items to ask about. Their texts become Python strings only a few thousand at a time."""

    def __init__(
        self,
        bank: Treebank,
        selection: Selection,
        answered: Keys,
        prompt: Prompt,
        batch_size: int,
        notes: Notes,
        progress: Progress,
    ) -> None:
        self._selection, self._prompt, self._batch_size = selection, prompt, batch_size
        self._select = partial(select, bank, answered=answered, progress=progress)
        self._written = WrittenPhrases(bank) if selection.unit_in(bank) == "phrases" else None
        # A guided order ranks what a budget buys. With none, everything is asked about, and any order will do.
        is_moot = selection.order == "guided" and selection.budget is None
        self.items: Items = self._select(replace(selection, order="random") if is_moot else selection, notes=notes)

    def batches(self) -> Iterator[list[Question]]:
        return batches(self._questions(), self._batch_size)

    def estimate(self) -> Spending:
        tokens = np.array([self._prompt.estimated_tokens(batch) for batch in self.batches()], np.int64).reshape(-1, 2)
        return Spending(len(tokens), *tokens.sum(axis=0).tolist())

    def cut_to(self, max_cost: float, prices: Prices) -> bool:
        """Keep what the money should pay for, and return whether that is less than all."""
        if (count := self._affordable(max_cost, prices)) == len(self.items):
            return False
        if self._selection.order in ("guided", "trees"):
            self.items = self._select(replace(self._selection, budget=count))
            count = self._affordable(max_cost, prices)
        self.items = self.items[:count]
        return True

    def _affordable(self, money: float, prices: Prices) -> int:
        count = 0
        for batch in self.batches():
            if (cost := prices.of(*self._prompt.estimated_tokens(batch))) > money:
                sizes = range(1, len(batch))
                return count + sum(prices.of(*self._prompt.estimated_tokens(batch[:size])) <= money for size in sizes)
            count, money = count + len(batch), money - cost
        return count

    def _questions(self) -> Iterator[Question]:
        for part in self.items.batches(_TEXTS_AT_ONCE):
            texts = self._written.many(part.texts) if self._written else part.texts
            yield from map(Question, part.keys.tolist(), texts.to_pylist())


def _prices(input_price: float | None, output_price: float | None, max_cost: float | None) -> Prices:
    hint = "Give both --input-price and --output-price, each for a million tokens."
    if any(amount is not None and not 0 <= amount < 1e12 for amount in (input_price, output_price, max_cost)):
        raise SstError("a price or cost must be a number from 0 up", hint=hint)
    if (input_price is None) != (output_price is None) or (max_cost is not None and input_price is None):
        raise SstError("the cost cannot be worked out without both prices", hint=hint)
    return Prices(input_price or 0, output_price or 0)


def _machine(name: str, model: str, instructions: StrPath | None, earlier: list[Machine]) -> Machine:
    """One name stands for one model under one set of instructions, because its answers are calibrated together."""
    asked = [each for each in earlier if each.judge == name and each.model is not None]
    text = str(asked[0].instructions) if asked else DEFAULT_INSTRUCTIONS
    if instructions is not None:
        text = "\n".join(read_lines(instructions)).strip()
        if not 0 < len(text) <= MAX_INSTRUCTION_CHARS:
            cause = f"instructions have 1 to {MAX_INSTRUCTION_CHARS:,} characters, and these have {len(text):,}"
            raise SstError(cause, path=instructions, hint="Say in plain words what to judge. The scale is added.")
    if asked and Machine(name, model, text) not in asked:
        other = "under other instructions" if asked[0].model == model else f"from the model {excerpt(asked[0].model)}"
        hint = "Give this one a --name of its own. Both then answer side by side."
        raise SstError(f"the stored answers of {excerpt(name)} were given {other}", hint=hint)
    return Machine(name, model, text)


def _public_name(llm: str) -> str:
    """A local server may know its model by a path, which has no place in a card."""
    return re.split(r"[\\/]", llm.strip().rstrip("\\/"))[-1] if re.match(r"\s*([/~.\\]|\w:[\\/])", llm) else llm.strip()
