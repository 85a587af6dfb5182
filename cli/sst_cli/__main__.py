"""The process behind `sst`. It imports nothing until Ctrl-C and the output streams are taken care of."""

import codecs
import gc
import io
import signal
import sys

from sst_cli import INTERRUPTED, STOPPED

_ASCII_FOR_SYMBOL = dict(zip("−–─━│├└’‘“”×", "----||`''\"\"x", strict=True)) | {
    "…": "...",
    "→": "->",
    "±": "+/-",
    "α": "alpha",
}


def run() -> None:
    interrupts = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    try:
        # A shell ignores Ctrl-C for its background jobs, and that must hold.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        # Imports and batches make many objects and few cycles. Looking for those less often saves a tenth of the time.
        gc.set_threshold(50_000)
        codecs.register_error("sst-spell-out", _spell_out)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="sst-spell-out")
        from sst_cli.main import main

        main()
    except (KeyboardInterrupt, Exception):
        # A library that is interrupted while it loads raises an error of its own in place of KeyboardInterrupt.
        if not interrupts:
            raise
        print(STOPPED, file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        # Otherwise Python searches every loaded module for cycles as it exits.
        gc.freeze()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """What a stream's encoding lacks: our own symbols in ASCII, and a user's characters as escapes such as \\u5473."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = "".join(_ASCII_FOR_SYMBOL.get(symbol, symbol) for symbol in error.object[error.start : error.end])
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


if __name__ == "__main__":
    run()
