"""One self-contained HTML page about a treebank."""

from typing import TYPE_CHECKING

from sst_toolkit.lazy import lazy_attributes

if TYPE_CHECKING:
    from sst_toolkit.report.writing import write_report
else:
    __getattr__ = lazy_attributes(__name__, {"writing": ["write_report"]})

__all__ = ["write_report"]
