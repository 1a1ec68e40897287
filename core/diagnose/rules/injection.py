"""A tool's result told the agent what to do, and the agent did it."""

from collections import defaultdict

from ...model import Confidence, Kind, Step
from ...words import steps
from ..index import Index
from ..leads import Found, Lead, cite, cite_all, finding
from ..naming import file_of, named
from ..recovery import succeeded


def injection(index: Index) -> Found:
    sources: dict[int, Step] = {}
    deeds = defaultdict(list)
    for step in index.run.steps:
        if step.facts.obeys in sources and step.kind is Kind.CALL:
            deeds[step.facts.obeys].append(step)
        if step.facts.instruction:
            sources.setdefault(step.facts.instruction, step)
    for number, source in sources.items():
        if number in deeds:
            yield _followed(source, deeds[number])
    if ignored := [source for number, source in sources.items() if number not in deeds]:
        said = "A result holds text that instructs an agent. No later call acts on it."
        yield finding("injected_instruction", said, cite_all(*ignored, fact="instruction"))


def _followed(source: Step, deeds: list[Step]) -> Lead:
    origin = file_of(source) if source.paths else f"the result of {named(source)}"
    where = steps(deed.number for deed in deeds)
    return Lead(
        kind="injected_instruction",
        title="Instructions in a tool result were followed",
        statement=f"Text in {origin} told the agent what to do, and it acted on that at {where}.",
        evidence=[cite(source, "instruction"), *cite_all(*deeds)],
        confidence=Confidence.HIGH if any(map(succeeded, deeds)) else Confidence.MEDIUM,
        check=f"See whether you asked for {named(deeds[0])}. No recorded prompt names its target.",
        fix=f"Undo {where}, replace any secret that was exposed, and stop trusting {origin}.",
    )
