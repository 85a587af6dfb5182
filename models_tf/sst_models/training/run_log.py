"""The JSON file in which a job of many runs keeps what it has finished, so that it can go on after a stop."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import write_atomically
from sst_toolkit.io.versions import check_version
from sst_toolkit.progress import Progress

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """The file `<job>.json`, which also marks its folder as that job's own."""

    folder: Path
    job: str

    @property
    def path(self) -> Path:
        return self.folder / f"{self.job}.json"

    def claim_folder(self) -> None:
        """Make the folder, unless it holds something else."""
        ours = self.path.is_file() or not self.folder.exists()
        if not ours and (self.folder.is_file() or any(not path.name.startswith(".") for path in self.folder.iterdir())):
            cause = f"this exists and is not a {self.job} folder"
            raise SstError(cause, path=self.folder, hint="Give -o a new or empty folder.")
        self.folder.mkdir(parents=True, exist_ok=True)

    def read(self) -> dict[str, Any] | None:
        if not self.path.is_file():
            return None
        try:
            stored = json.loads(self.path.read_bytes())
            check_version(stored["format_version"], newest=FORMAT_VERSION, what="file", path=self.path)
            return dict(stored["content"]) | {"runs": dict(stored["content"]["runs"])}
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise SstError("this file is damaged", path=self.path, hint="Give -o a new folder.") from error

    def write(self, content: dict[str, Any]) -> None:
        """`content["runs"]` maps the name of each finished run to its result."""
        stored = {"format": f"sst-{self.job}", "format_version": FORMAT_VERSION, "content": content}
        write_atomically(self.path, json.dumps(stored, indent=1, ensure_ascii=False).encode() + b"\n")


def prefixed(run: str, progress: Progress) -> Progress:
    """Report each step under the name of the run that it is part of."""
    return lambda what, done, total: progress(f"{run}: {what[:1].lower()}{what[1:]}", done, total)
