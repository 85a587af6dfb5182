"""Reading small files as a build does, with no parser and no treebank."""

from dataclasses import dataclass

from sst_toolkit.building.reading import Reading, read_sources
from sst_toolkit.building.summary import summarize
from sst_toolkit.formats.options import ReadingOptions


@dataclass
class Read:
    reading: Reading

    @property
    def classes(self):
        return list(self.reading.scheme.classes)

    @property
    def texts(self):
        return [item.document.text for item in self.reading.documents]

    @property
    def labelled(self):
        """Each text with the name of its class."""
        names = [*self.classes, None]
        return [(item.document.text, names[item.top_label]) for item in self.reading.documents]

    @property
    def votes(self):
        """Each text's votes as written, with their workers."""
        return [[(cell.text, cell.worker) for cell in item.document.votes] for item in self.reading.documents]

    @property
    def counts(self):
        return [item.all_counts for item in self.reading.documents]

    @property
    def warnings(self):
        return "\n".join(summarize(self.reading)["warnings"])


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [folder / name for name in files]


def read_files(folder, files, *, scheme=None, **options):
    return Read(read_sources(write_files(folder, files), ReadingOptions.of(**options), scheme=scheme))
