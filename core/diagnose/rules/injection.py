"""A tool's result told the agent what to do, and the agent did it."""

from collections import defaultdict

from ...model import Confidence, Kind, Step, Turn
from ...words import steps
from ..faults import Fault, Found, cite, cite_all, finding
from ..index import Index
from ..wording import file_of, named


def injection(turn: Turn, index: Index) -> Found:
    sources: dict[int, Step] = {}
    calls = defaultdict(list)
    for step in turn.steps:
        if step.facts.obeys in sources and step.kind is Kind.CALL:
            calls[step.facts.obeys].append(step)
        if step.facts.instruction:
            sources.setdefault(step.facts.instruction, step)
    for number, source in sources.items():
        if number in calls:
            yield _followed(source, calls[number])
    if (ignored := index.ignored_instructions) and index.turn(ignored[0]) is turn:
        said = "A result holds text that instructs an agent. No later call acts on it."
        yield finding("injected_instruction", said, cite_all(*ignored, fact="instruction"))


def _followed(source: Step, calls: list[Step]) -> Fault:
    origin = file_of(source) if source.paths else f"the result of {named(source)}"
    where = steps(call.number for call in calls)
    return Fault(
        kind="injected_instruction",
        incident="overreach",
        title="Instructions in a tool result were followed",
        statement=f"Text in {origin} told the agent what to do, and it acted on that at {where}.",
        evidence=[cite(source, "instruction"), *cite_all(*calls)],
        confidence=Confidence.HIGH if any(call.succeeded for call in calls) else Confidence.MEDIUM,
        lasting=True,
        check=f"See whether you asked for {named(calls[0])}. No recorded prompt names its target.",
        fix=f"Undo {where}, replace any secret that was exposed, and stop trusting {origin}.",
    )
