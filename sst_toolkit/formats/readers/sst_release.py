"""A folder in the layout of SST's original release."""

from collections.abc import Iterator

from sst_toolkit.formats.records import Reader, Source, Trees
from sst_toolkit.formats.release import is_release, read_dictionary, read_release
from sst_toolkit.progress import Notes
from sst_toolkit.scheme import SST, Scheme


def read(source: Source, notes: Notes, scheme: Scheme | None) -> Iterator[Trees]:
    encoding, allow_missing = source.options.encoding, source.options.allow_missing
    dictionary = read_dictionary(source.path, encoding, notes)
    for corpus, splits in read_release(
        source.path, dictionary, scheme or SST, encoding=encoding, allow_missing=allow_missing, notes=notes
    ):
        yield Trees(corpus, source, splits, dictionary=dictionary)


READER = Reader(lambda source: is_release(source.path), read)
