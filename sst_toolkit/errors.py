"""The exception that the toolkit raises for bad input, and its kinds that Python has names for too."""

import errno
from os import PathLike

_EXCERPT_LENGTH = 60


class SstError(Exception):
    """Something that the user can mend: where it is, its cause and the next step."""

    def __init__(
        self,
        cause: str,
        *,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path
        self.line = line
        self.hint = hint

    def __str__(self) -> str:
        where = place(self.path, self.line)
        message = f"{where}: {self.cause}" if where else self.cause
        return f"{message}\n{self.hint}" if self.hint else message


class MissingFileError(SstError, FileNotFoundError):
    def __init__(self, cause: str, *, path: str | PathLike[str] | None = None, hint: str | None = None) -> None:
        super().__init__(cause, path=path, hint=hint)
        self.errno, self.filename = errno.ENOENT, path

    def __reduce__(self) -> tuple:
        return type(self), (self.cause,), vars(self)


class MissingLibraryError(SstError, ImportError):  # type: ignore[misc]
    pass


class WrongTypeError(SstError, TypeError):
    pass


def place(path: str | PathLike[str] | None, line: int | None = None) -> str:
    """Name a file and a line in it, as far as they are known."""
    parts = [str(path) if path is not None else "", f"line {line}" if line is not None else ""]
    return ", ".join(filter(None, parts))


def excerpt(text: object) -> str:
    """Quote a user's value for a message, cut short and with control characters spelled out."""
    whole = str(text)
    return repr(whole if len(whole) <= _EXCERPT_LENGTH else whole[: _EXCERPT_LENGTH - 1] + "…")
