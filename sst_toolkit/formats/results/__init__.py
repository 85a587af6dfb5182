"""The results files of labelling platforms. To add a layout, write a module with a `LAYOUT` and list it here."""

from sst_toolkit.formats.results import doccano, label_studio, mturk
from sst_toolkit.io.tables import Table

LAYOUTS = {
    "mturk": mturk.LAYOUT,
    "label-studio": label_studio.LAYOUT,
    "doccano": doccano.LAYOUT,
}
LAYOUT_COLUMNS = tuple(column for layout in LAYOUTS.values() for column in layout.columns)


def layout_of(table: Table) -> str | None:
    return next((name for name, layout in LAYOUTS.items() if layout.recognises(table)), None)
