"""The dataset card: the one file that says which shards make up a treebank, and how they were labelled."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml

from sst_toolkit.errors import SstError
from sst_toolkit.io.files import read_lines
from sst_toolkit.scheme import Scheme
from sst_toolkit.treebank.schema import BINARY_CLASSES, CARD_NAME, CLASS_COLUMNS, FORMAT_VERSION, SCHEMAS, SPLITS
from sst_toolkit.votes.aggregation import Aggregation

SHARD_PATH = re.compile(r"data/[a-z_]+/[a-z]+-\d{5,}-(?P<digest>[0-9a-f]{16})\.parquet")
_OUR_KEY = "sst_toolkit"
_OUR_KEYS = (_OUR_KEY, "configs", "dataset_info")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)(.*)", re.DOTALL)
_OWNER_MARK = "<!-- Write below this line. The text above it is rewritten whenever the treebank changes. -->"
_DTYPES = {"float": "float32", "double": "float64"}
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# The C loader recurses without a check, so very deep nesting would crash it.
_MAX_COLLECTIONS = 5000


@dataclass(frozen=True)
class Shard:
    config: str
    split: str
    path: str
    rows: int


@dataclass(frozen=True)
class Card:
    """A card's content.

    Attributes:
        sources: The name and SHA-256 of each file that the trees and texts came from.
        settings: The options of the build that shaped the data.
        notes: How often the build skipped or changed something, by reason.
        owner_fields: YAML that the owner added, such as a licence.
        owner_text: Markdown that the owner added.
    """

    scheme: Scheme
    aggregation: Aggregation
    shards: tuple[Shard, ...] = ()
    sources: list[dict[str, str]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, int] = field(default_factory=dict)
    owner_fields: dict[str, Any] = field(default_factory=dict)
    owner_text: str = ""

    @property
    def rows(self) -> dict[str, dict[str, int]]:
        """The number of rows of each config and split that has any."""
        rows: dict[str, dict[str, int]] = {}
        for shard in self.shards:
            splits = rows.setdefault(shard.config, {})
            splits[shard.split] = splits.get(shard.split, 0) + shard.rows
        return rows

    def paths(self, config: str, split: str | None = None) -> list[str]:
        return [shard.path for shard in self.shards if shard.config == config and split in (None, shard.split)]


def format_card(card: Card, description: str) -> str:
    fields = {
        "task_categories": ["text-classification"],
        "tags": ["sentiment-analysis", "treebank"],
        **card.owner_fields,
        "configs": [
            {
                "config_name": config,
                **({"default": True} if config == "sentences" else {}),
                "data_files": [{"split": split, "path": card.paths(config, split)} for split in splits],
            }
            for config, splits in card.rows.items()
        ],
        # Split sizes are left out of this part, because with them `load_dataset(data_files=…)` fails.
        "dataset_info": [{"config_name": config, "features": _features(config, card.scheme)} for config in card.rows],
        _OUR_KEY: {
            "format_version": FORMAT_VERSION,
            "scheme": card.scheme.to_json(),
            "aggregation": asdict(card.aggregation) | {"excluded": list(card.aggregation.excluded)},
            "sources": card.sources,
            "settings": card.settings,
            "notes": card.notes,
            "rows": {shard.path: shard.rows for shard in card.shards},
        },
    }
    front_matter = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)
    owner_text = f"\n{card.owner_text}\n" if card.owner_text else ""
    return f"---\n{front_matter}---\n\n{description}\n{_OWNER_MARK}\n{owner_text}"


def _features(config: str, scheme: Scheme) -> list[dict[str, Any]]:
    features = []
    for column in SCHEMAS[config]:
        kind, depth = column.type, 0
        while pa.types.is_list(kind):
            kind, depth = kind.value_type, depth + 1
        feature: Any = _DTYPES.get(str(kind), str(kind))
        if column.name in CLASS_COLUMNS or (column.name == "value" and not scheme.is_slider):
            classes = BINARY_CLASSES if config == "binary" else scheme.classes
            feature = {"class_label": {"names": {str(index): name for index, name in enumerate(classes)}}}
        for _ in range(depth - 1):
            feature = {"list": feature}
        features.append({"name": column.name, "list" if depth else "dtype": feature})
    return features


def has_card(folder: Path) -> bool:
    """Whether the folder's README is a treebank's card, intact or not."""
    path = folder / CARD_NAME
    return path.is_file() and re.search(rf"(?m)^{_OUR_KEY}:".encode(), path.read_bytes()) is not None


def read_card(folder: Path) -> Card:
    if not has_card(folder):
        cause = "this is not a treebank: it has no card" if folder.exists() else "there is no such treebank"
        raise SstError(cause, path=folder, hint="Check the path, or make one with `sst build-treebank`.")
    path = folder / CARD_NAME
    try:
        front_matter, body = _FRONT_MATTER.findall("\n".join(read_lines(path)))[0]
        if sum(map(front_matter.count, ("[", "{", "- ", "? "))) > _MAX_COLLECTIONS:
            raise ValueError
        fields = yaml.load(front_matter, _Loader)
        version = fields[_OUR_KEY]["format_version"]
        if version > FORMAT_VERSION:
            cause = f"this treebank has format version {version}, newer than the {FORMAT_VERSION} that can be read"
            raise SstError(cause, path=folder, hint="Upgrade sst-toolkit.")
        return _parse_fields(fields, body.partition(_OWNER_MARK)[2].strip())
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError, yaml.YAMLError) as error:
        line = mark.line + 2 if (mark := getattr(error, "problem_mark", None)) else None
        hint = "Undo the last edit to it, or restore it from a copy. The shards have not been touched."
        raise SstError("the treebank's card is damaged", path=path, line=line, hint=hint) from None


def _parse_fields(fields: dict[str, Any], owner_text: str) -> Card:
    ours = fields[_OUR_KEY]
    shards = tuple(
        Shard(config["config_name"], files["split"], path, int(ours["rows"][path]))
        for config in fields["configs"]
        for files in config["data_files"]
        for path in files["path"]
    )
    # A card that has lost a shard must not be believed: the next change would delete that shard's file.
    if len(shards) != len(ours["rows"]):
        raise ValueError
    if not all(
        shard.config in SCHEMAS and shard.split in SPLITS and SHARD_PATH.fullmatch(shard.path) for shard in shards
    ):
        raise ValueError
    method = ours["aggregation"]
    return Card(
        Scheme.from_json(ours["scheme"]),
        Aggregation(str(method["method"]), tuple(method["excluded"]), float(method["smoothing"])),
        shards,
        [{"name": str(source["name"]), "sha256": str(source["sha256"])} for source in ours["sources"]],
        dict(ours["settings"]),
        {str(what): int(count) for what, count in ours["notes"].items()},
        {key: value for key, value in fields.items() if key not in _OUR_KEYS},
        owner_text,
    )
