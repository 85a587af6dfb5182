"""Seeded damage to a file's content."""

PIECES = [
    *"()[]{}\"',;|\t\r\n\\ :-#*&!.0159",
    "\0",
    "\ufeff",
    "\u00a0",
    "\x85",
    "٣",
    "²",
    "😀",
    "9" * 30,
    "1e999",
    "\\ud800",
]


def mutate(text, rng):
    data = bytearray(text if isinstance(text, bytes) else text.encode())
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        data[at : at + rng.choice([0, 0, 1, 1, 3, 20])] = rng.choice(
            [rng.choice(PIECES).encode(), rng.choice(PIECES).encode(), b"", data[other : other + 12]]
        )
    return bytes(data)
