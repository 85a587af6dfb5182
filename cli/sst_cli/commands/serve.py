"""`sst job serve`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sst_cli.commands import job_options as job
from sst_cli.console import JsonFlag, progress_bar, report, say, warn

if TYPE_CHECKING:
    from sst_annotate import Selection


def _judges(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Who labels")


def _server(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Where to listen")


@job.with_selection
def serve(
    bank: job.BankArgument,
    invite: Annotated[list[str] | None, _judges("Make a personal link for this name. Repeat it for each.")] = None,
    links: Annotated[int, _judges("Make this many numbered personal links.")] = 0,
    quota: Annotated[int | None, _judges("Open a study link, and ask each participant for this many answers.")] = None,
    completion_code: Annotated[str | None, _judges("What participants get at the end. Random by default.")] = None,
    instructions: Annotated[Path | None, _judges("A text file to show instead of the usual instructions.")] = None,
    hold_minutes: Annotated[float, _judges("Give an unanswered phrase to someone else after this long.")] = 10,
    host: Annotated[str, _server("0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, _server("0 picks a free one.")] = 8765,
    public_url: Annotated[str | None, _server("The address to put in links, behind a proxy.")] = None,
    gold: job.GoldOption = None,
    gold_share: job.GoldShareOption = None,
    as_json: JsonFlag = False,
    *,
    selection: "Selection",
) -> None:
    """Run the built-in labelling page, and print its links."""
    from sst_annotate.page import server
    from sst_annotate.page.site import PageSettings

    settings = PageSettings(
        invite=invite or (),
        links=links,
        quota=quota,
        completion_code=completion_code,
        instructions=instructions,
        gold=gold,
        gold_share=gold_share,
        hold_minutes=hold_minutes,
    )
    with ExitStack() as starting:

        def announce(result: dict[str, Any]) -> None:
            starting.close()
            report(result, as_json, _show)
            sys.stdout.flush()
            warn(f"Serving until Ctrl-C. To bring the votes in, now or later: sst job collect {bank}", style="dim")

        server.serve(
            bank,
            on_ready=announce,
            selection=selection,
            settings=settings,
            host=host,
            port=port,
            public_url=public_url,
            progress=starting.enter_context(progress_bar()),
        )


def _show(result: dict[str, Any]) -> None:
    if result["missing"]:
        say(f"Votes wanted: {result['missing']:,}, for {result['unfinished_phrases']:,} phrases.")
    else:
        say("No chosen phrase lacks votes. To ask for more, raise --judges or pass --disputed.", style="yellow")
    if count := result["postponed_phrases"]:
        say(f"Phrases left for a later run, as gold checks or past the limit of one run: {count:,}", style="yellow")
    if result["judges"]:
        say("\nPersonal links. Give each to one person:", style="bold")
        width = max(map(len, result["judges"]))
        for name, link in result["judges"].items():
            say(f"  {name:{width}}  {link}")
    if result["study"]:
        say(f"\nStudy link. {result['quota']:,} answers earn the code {result['completion_code']}:", style="bold")
        say(f"  {result['study']}")
    say("\nProgress and results. Keep this one to yourself:", style="bold")
    say(f"  {result['owner']}\n")
