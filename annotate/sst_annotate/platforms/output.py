"""What the platforms' writers share."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sst_annotate.jobs.instructions import instructions
from sst_annotate.jobs.plan import Plan

if TYPE_CHECKING:
    from jinja2 import Environment


@dataclass
class Written:
    """The files of tasks that a writer made: the `name`, `tasks` and `judges` of each."""

    files: list[dict[str, Any]] = field(default_factory=list)
    judgements: int = 0

    def add(self, name: str, *, tasks: int, judges: int, judgements: int) -> None:
        self.files.append({"name": name, "tasks": tasks, "judges": judges})
        self.judgements += judgements


def render(template: str, plan: Plan, **values: object) -> bytes:
    """Fill in one of the files in `templates/`. Values are escaped in HTML and XML."""
    fields = {"scheme": plan.scheme, "bank": plan.bank, "instructions": instructions(plan.scheme, plan.unit)}
    return _environment().get_template(template).render(fields | values).encode()


def escape_markup(text: str) -> str:
    """Spell a text in ASCII so that it stays text in HTML, in a `${variable}` template and in a spreadsheet."""
    import html

    escaped = html.escape(text).replace("$", "&#36;").replace("\n", "&#10;").replace("\r", "&#13;")
    if escaped[:1] in ("=", "+", "-", "@", "\t", " "):
        escaped = f"&#{ord(escaped[0])};{escaped[1:]}"
    return escaped.encode("ascii", "xmlcharrefreplace").decode()


def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=PackageLoader("sst_annotate.platforms"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["markup"] = escape_markup
    return environment
