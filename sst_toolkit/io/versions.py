"""The one check of a stored format's version."""

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import StrPath


class NewerFormatError(SstError):
    """A later release wrote the file, so it is whole and must not be replaced."""


def check_version(version: object, *, newest: int, what: str, path: StrPath) -> int:
    """Return the version stamped on a file, unless it is missing or a later release wrote it.

    Args:
        newest: The version that this release writes.
        what: The kind of thing, such as `treebank` or `job`.
    """
    if not isinstance(version, int) or isinstance(version, bool) or version < 1:
        raise SstError(f"this {what} is damaged: it has no format version", path=path, hint="Restore it from a copy.")
    if version > newest:
        cause = f"this {what} has a newer format: format version {version}, and this release reads up to {newest}"
        raise NewerFormatError(cause, path=path, hint="Upgrade sst-toolkit.")
    return version
