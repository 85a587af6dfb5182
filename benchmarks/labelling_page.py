"""Simulated judges on the labelling page: how long they wait, and whether a kill loses an acknowledged vote.

    python benchmarks/labelling_page.py [--bank BANK] [options of sst job serve]

The server is the real command, on loopback and on a copy of the treebank, and the owner's page is open. Exits with 1 if
a vote is lost or doubled.
"""

import argparse
import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from short_texts import SST

from sst_annotate.jobs.page_store import SOURCE
from sst_toolkit import Treebank, build_treebank, phrase_id
from sst_toolkit.votes.pseudonyms import Workers

# Keeps a judge within the page's limit of 20 requests a second.
SHORTEST_PAUSE = 0.06
# The page itself asks every 10 s.
OWNER_PAUSE = 5


class SimulatedJudge:
    """Speaks HTTP by hand, as a client library would take more of the shared processor than the server does."""

    def __init__(self, name: str, link: str) -> None:
        self.name, self.path, self.random = name, urlsplit(link).path, random.Random(name)
        self.acknowledged: list[tuple[str, str, int]] = []
        self.unacknowledged: tuple[dict[str, str], int] | None = None

    async def work(self, port: int, pause: float, until: float, waits: list[float]) -> None:
        """Vote until the time is up or the server dies. Like the page, first repeat a vote that got no reply."""
        reader, writer = await asyncio.open_connection("127.0.0.1", port)

        async def post(route: str, fields: dict[str, Any]) -> Any:
            body, start = json.dumps(fields), time.perf_counter()
            head = f"POST {self.path}/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            reply = json.loads(await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0])))
            waits.append(time.perf_counter() - start)
            if "error" in reply:
                raise RuntimeError(reply["error"])
            return reply["item"]

        with suppress(ConnectionError, asyncio.IncompleteReadError):
            await asyncio.sleep(self.random.uniform(0, pause))
            item = await post("next", {})
            while self.unacknowledged or (item and time.monotonic() < until):
                await asyncio.sleep(pause * self.random.uniform(0.5, 1.5))
                shown, value = self.unacknowledged = self.unacknowledged or (item, self.random.randint(1, 25))
                item = await post("votes", {"ticket": shown["ticket"], "value": value})
                self.acknowledged.append((self.name, phrase_id(shown["text"]), value))
                self.unacknowledged = None
        writer.close()


async def watch(port: int, link: str, until: float) -> None:
    """Ask for the figures, as the owner's page does."""
    with suppress(ConnectionError):
        while time.monotonic() + OWNER_PAUSE < until:
            await asyncio.sleep(OWNER_PAUSE)
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(f"GET {urlsplit(link).path}/progress HTTP/1.0\r\n\r\n".encode())
            if not (reply := await reader.read()).startswith(b"HTTP/1.1 200"):
                raise RuntimeError(reply)
            writer.close()


def cpu_seconds(pid: int) -> float:
    """Only Linux tells."""
    if not (stat := Path(f"/proc/{pid}/stat")).exists():
        return float("nan")
    return sum(map(int, stat.read_text().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def run(command: list[str], judges: dict[str, SimulatedJudge], pause: float, seconds: float, kill: bool) -> str:
    waits: list[float] = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:

        async def crowd(port: int) -> None:
            if kill:
                asyncio.get_running_loop().call_later(seconds * random.uniform(0.3, 0.9), server.kill)
            until = time.monotonic() + seconds
            working = [judge.work(port, pause, until, waits) for judge in judges.values()]
            await asyncio.gather(watch(port, links["owner"], until), *working)

        try:
            links = json.loads("".join(takewhile(lambda line: line != "}\n", server.stdout or ())) + "}")
            for name, link in links["judges"].items():
                judges.setdefault(name, SimulatedJudge(name, link))
            start, cpu_before = time.monotonic(), cpu_seconds(server.pid)
            asyncio.run(asyncio.wait_for(crowd(int(links["url"].rsplit(":")[-1])), seconds + 30))
            rate = len(waits) / (time.monotonic() - start)
            cpu = 1000 * (cpu_seconds(server.pid) - cpu_before) / max(len(waits), 1)
        finally:
            server.kill()
    median, p95, worst = 1000 * np.percentile(waits or [0], [50, 95, 100])
    return (
        f"{len(waits):,} requests, {rate:.0f} a second; median {median:.1f} ms, p95 {p95:.1f} ms, most {worst:.0f} ms; "
        f"{cpu:.2f} ms of the server's CPU a request"
    )


def collect(bank: Path) -> list[tuple[str, str, int]]:
    subprocess.run([*SST, "job", "collect", str(bank)], check=True, stdout=subprocess.DEVNULL)
    names, votes = Workers(bank).names, Treebank.open(bank).table("votes").to_pylist()
    return [(names[vote["worker"]], vote["phrase_id"], vote["value"]) for vote in votes if vote["source"] == SOURCE]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bank", type=Path, help="a treebank on SST's scheme; by default, 30,000 made-up phrases")
    parser.add_argument("--judges", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--pauses", type=float, nargs="+", default=[1, 0.1], help="the seconds that a judge thinks")
    parser.add_argument("--kills", type=int, default=5)
    options, serve_options = parser.parse_known_args()
    judges: dict[str, SimulatedJudge] = {}
    with tempfile.TemporaryDirectory() as folder:
        bank = Path(folder) / "bank"
        if options.bank:
            shutil.copytree(options.bank, bank)
        else:
            bank.with_name("trees.txt").write_text("".join(f"(2 (2 a{n}) (2 b{n}))\n" for n in range(10_000)))
            build_treebank(bank.with_name("trees.txt"), bank)
        command = [*SST, "job", "serve", str(bank), "--json", "--port", "0", "--links", str(options.judges)]
        command += ["--judges", "10", *serve_options]
        for pause in options.pauses:
            figures = run(command, judges, pause, options.seconds * min(pause * 2, 1), kill=False)
            print(f"{options.judges} simulated judges who think for {pause} s: {figures}", flush=True)
        in_flight = 0
        for _ in range(options.kills):
            run(command, judges, SHORTEST_PAUSE, 1.5, kill=True)
            in_flight += sum(judge.unacknowledged is not None for judge in judges.values())
        lost = {vote for judge in judges.values() for vote in judge.acknowledged} - set(collect(bank))
        run(command, judges, SHORTEST_PAUSE, 0, kill=False)
        acknowledged, stored = [vote for judge in judges.values() for vote in judge.acknowledged], collect(bank)
    lost |= set(acknowledged) - set(stored)
    doubled = len(stored) - len({vote[:2] for vote in stored})
    print(
        f"{options.kills} kills, after which {in_flight} votes were sent again: {len(acknowledged):,} acknowledged, "
        f"{len(stored):,} collected, {len(lost)} lost, {doubled} doubled"
    )
    return int(sorted(acknowledged) != sorted(stored) or bool(lost or doubled))


if __name__ == "__main__":
    sys.exit(main())
