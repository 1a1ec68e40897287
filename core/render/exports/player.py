"""The player at the foot of every replay.py. It needs only the standard library."""

from typing import Any

Record = dict[str, Any]


def printable(text: object) -> str:
    """Text with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in str(text))


def is_played(step: Record) -> bool:
    return step["kind"] != "usage" and not step.get("out_of_scope")


def describe(step: Record) -> list[str]:
    """A step as lines: a heading, then its text, or its quotes where the text was not kept."""
    result = step.get("result", {})
    heading = [step.get("agent"), step.get("tool", step["kind"]), step.get("line")]
    if status := result.get("status"):
        heading.append(f"[{status}]")
    texts = [step.get("text"), result.get("text")]
    if not any(texts):
        said = step.get("excerpt", "")
        quotes = dict.fromkeys(step.get("quotes", {}).values())
        texts = [said, *(quote for quote in quotes if quote not in said)]
    lines = [line for text in texts if text for line in text.split("\n")]
    return ["  ".join(str(part).replace("\n", " ") for part in heading if part), *lines]


def play(run: Record, steps: list[Record]) -> None:
    """Print a run. Nothing in it is executed."""
    print(printable(f"Run {run.get('run_id')}, {run.get('verdict')}: {run.get('summary')}"), "\n")
    number = 0
    for step in steps:
        if is_played(step):
            number = step.get("step", number + 1)
            heading, *lines = map(printable, describe(step))
            print(f"{number!s:>4}  {heading}", *(f"      | {line}" for line in lines), sep="\n")
