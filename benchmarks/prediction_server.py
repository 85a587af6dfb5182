"""`sst serve` under many clients on loopback, beside `predict`: throughput, waits, equal answers and memory.

    python benchmarks/prediction_server.py CORPORA [--model sst-encoder] [--clients 50] [--request 1]

Each round has new texts. Exits with 1 if any answer differs from `predict`'s. Memory that is mapped from files is
given apart: the table of word vectors is read in as new words come, and the system can take it back at any time.
"""

import argparse
import asyncio
import json
import subprocess
import time
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from short_texts import SST, short_texts

import sst_models


async def ask(port: int, texts: list[str], clients: int, size: int, waits: list[float]) -> list[object]:
    """Speaks HTTP by hand, as a client library would take more of the shared processor than the server does."""
    records: list[object] = [None] * len(texts)
    waiting = iter(range(0, len(texts), size))

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for first in waiting:
            body, start = json.dumps({"texts": texts[first : first + size]}), time.perf_counter()
            writer.write(
                f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            headers = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
            waits.append(time.perf_counter() - start)
            records[first : first + size] = json.loads(reply)["predictions"]
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="sst-encoder")
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--request", type=int, default=1, help="texts in each")
    parser.add_argument("--texts", type=int, default=600, help="in each round")
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    texts = short_texts(arguments.corpora, arguments.texts * arguments.rounds)
    list(sst_models.predict(text="It works.", model=arguments.model))

    direct, served, different, memory, waits = 0.0, 0.0, 0, [], []
    command = [*SST, "serve", arguments.model, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads("".join(takewhile(lambda line: line != "}\n", server.stdout)) + "}")["url"]
            for first in range(0, len(texts), arguments.texts):
                own, start = texts[first : first + arguments.texts], time.perf_counter()
                expected = list(sst_models.predict(texts=own, model=arguments.model))
                between = time.perf_counter()
                records = asyncio.run(ask(urlsplit(url).port, own, arguments.clients, arguments.request, waits))
                direct, served = direct + between - start, served + time.perf_counter() - between
                different += sum(record != other for record, other in zip(records, expected, strict=True))
                memory.append(psutil.Process(server.pid).memory_info())
        finally:
            server.terminate()
    result = {
        "texts a second": {"predict": round(len(texts) / direct, 1), "server": round(len(texts) / served, 1)},
        "share of predict's throughput": round(direct / served, 2),
        "seconds of waiting": {f"p{share}": round(np.percentile(waits, share), 3) for share in (50, 99)},
        "different answers": different,
        "server's MB after each round": {
            "its own": [(each.rss - getattr(each, "shared", 0)) // 10**6 for each in memory],
            "mapped from files": [getattr(each, "shared", 0) // 10**6 for each in memory],
        },
    }
    print(json.dumps(result, indent=1))
    raise SystemExit(bool(different))


if __name__ == "__main__":
    main()
