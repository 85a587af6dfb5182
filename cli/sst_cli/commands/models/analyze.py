"""`sst analyze`"""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from sst_cli.commands.models.predict import ParserOption
from sst_cli.console import EncodingOption, JsonFlag, out, progress_bar, report, say, table

Result = Mapping[str, Any]


class Kind(StrEnum):
    NEGATION = "negation"
    CONTRAST = "contrast"
    NGRAMS = "ngrams"
    LENGTH = "length"
    ALPHA = "alpha"


def analyze(
    kind: Annotated[Kind, typer.Argument(help="alpha trains an autoencoder again for each α.")],
    model: Annotated[Path | None, typer.Argument(help="The model folder. Default: the shipped RNTN.")] = None,
    data: Annotated[Path | None, typer.Option(help="The treebank.")] = None,
    split: Annotated[str | None, typer.Option(help="train, validation or test. Default: test.")] = None,
    word: Annotated[
        list[str] | None, typer.Option(help="A negator or conjunction in place of the English ones; repeatable.")
    ] = None,
    pairs: Annotated[Path | None, typer.Option(help="negation: a table of text, negated and sentiment.")] = None,
    parser: ParserOption = None,
    encoding: EncodingOption = "utf-8",
    examples: Annotated[int, typer.Option(min=0, help="negation, contrast: how many wrong cases to print.")] = 5,
    top: Annotated[int | None, typer.Option(min=1, help="ngrams: phrases in each list. Default: 10.")] = None,
    max_length: Annotated[int | None, typer.Option(min=1, help="ngrams: the longest phrase. Default: 10.")] = None,
    alpha: Annotated[list[float] | None, typer.Option(min=0, max=1, help="alpha: a value to try; repeatable.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the result in a .png, .svg or .pdf file.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Look at where a model is right: negation, "X but Y", its strongest phrases, phrase length."""
    import sst_models

    with progress_bar() as progress:
        result = sst_models.analyze(
            kind.value,
            model,
            data,
            split=split,
            words=word,
            pairs=pairs,
            parser=parser,
            encoding=encoding,
            top=top,
            max_length=max_length,
            alphas=alpha,
            plot=plot,
            progress=progress,
        )
    report(result, as_json, lambda result: _show(result, examples))


def _show(result: Result, examples: int) -> None:
    wrong = [example for example in result.get("examples", []) if not example["correct"]][:examples]
    match result["analysis"]:
        case Kind.NEGATION:
            _show_negation(result, wrong)
        case Kind.CONTRAST:
            _show_contrast(result, wrong)
        case Kind.NGRAMS:
            _show_ngrams(result)
        case Kind.LENGTH:
            header = ["Tokens", "Nodes", "Accuracy", "Up to this length", "Commonest class"]
            title = "Accuracy by length" if result["task"] == "fine" else "Binary accuracy by length"
            out.print(table(title, header, [list(row.values()) for row in result["lengths"]]))
        case Kind.ALPHA:
            rows = [(row["alpha"], row["accuracy"], row["kl"]) for row in result["alphas"]]
            out.print(table(f"Scored on {result['split']}", ["α", "Accuracy", "KL"], rows))
    if left_out := [f"{reason}: {count:,}" for reason, count in result.get("left_out", {}).items() if count]:
        say(f"Left out: {'; '.join(left_out)}.", style="dim")


def _show_negation(result: Result, wrong: list[Result]) -> None:
    groups = [(f"negated {side}", result[f"negated_{side}"]) for side in ("positive", "negative")]
    rows = [(name, group["pairs"], group["accuracy"], group["change"]) for name, group in groups]
    source = f"mined from the {result['split']} split" if "split" in result else f"from {result['source']}"
    out.print(table(f"Pairs {source}", ["", "Pairs", "Accuracy", "Change in activation"], rows))
    if wrong:
        cases = [(case["negated"], case["sentiment"], " → ".join(case["predicted"])) for case in wrong]
        out.print(table("Some wrong cases", ["Negated phrase", "Before negation", "Predicted"], cases))


def _show_contrast(result: Result, wrong: list[Result]) -> None:
    parts = result["part_accuracy"]
    header = ["Cases", "Accuracy", "Exact class", "X", "Y", "Whole"]
    row = [result["cases"], result["accuracy"], result["exact_accuracy"], *parts.values()]
    out.print(table("X but Y, where X and Y differ in polarity", header, [row]))
    if wrong:
        cases = [row for case in wrong for row in (*[(n.capitalize(), *case[n].values()) for n in parts], [""] * 4)]
        out.print(table("Some wrong cases", ["", "Phrase", "Label", "Predicted"], cases[:-1]))


def _show_ngrams(result: Result) -> None:
    for name in dict.fromkeys(found["most"] for found in result["lists"]):
        rows = [
            (found["length"], "; ".join(phrase["text"] for phrase in found["phrases"]), found["mean_gold"])
            for found in result["lists"]
            if found["most"] == name
        ]
        out.print(table(f"Most {name}", ["Tokens", "Phrases", "Mean label"], rows))
