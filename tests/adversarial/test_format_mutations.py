"""No mutation of a trace, in any format, gives anything but a diagnosis or a refusal."""

import json
from contextlib import suppress
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rundebug import Event, Source
from rundebug.adapters import registry
from rundebug.adapters.tools import describe
from rundebug.core.errors import InputError
from support.agents import AGENTS, Prompt
from support.formats import FAILS, WRITERS, as_bytes
from support.harnesses import claimed_run, only

HARNESSES = ("hermes", "claude", "claude-stream", "openai", "anthropic", "codex", "mini-swe-agent")
TRACES = {write.__name__: write([FAILS], "Done.") for write in WRITERS}
TRACES |= {format: claimed_run(format, "1 failed", 1) for format in HARNESSES}
TRACES |= {write.__name__: write([Prompt("Go"), FAILS, "Done."]) for write in AGENTS}
WRONG = [
    None,
    True,
    -1,
    1e999,
    "",
    "{",
    "\udc80",
    [],
    [None, [{}], "x"],
    {},
    {"type": [], "id": {}},
]

each_trace = pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)


def slots(value):
    """Every container in a value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@each_trace
def test_a_value_of_the_wrong_type_counts_as_absent(trace):
    records = deepcopy(trace)
    _, adapter = registry.choose(Source(as_bytes(records)))
    for owner, key in list(slots(records)):
        sound = owner[key]
        for owner[key] in WRONG:
            source = Source(as_bytes(records))
            adapter.recognise(list(source.records()))
            for event in only(Event, adapter.read(source)):
                assert isinstance((event.result or event).text, str)
                assert isinstance(event.call_id, str | None)
                assert describe(event.tool or "", event.arguments or {}).action
        owner[key] = sound


@st.composite
def mutations(draw, trace):
    """The trace with some values made wrong, or replaced by others of its own."""
    records = json.loads(json.dumps(trace))
    places = list(slots(records))
    values = st.sampled_from(WRONG) | st.sampled_from([owner[key] for owner, key in places])
    changes = draw(st.lists(st.tuples(st.integers(0, len(places) - 1), values), max_size=12))
    for index, value in deepcopy(changes):
        owner, key = places[index]
        owner[key] = value
    return as_bytes(records)


@each_trace
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_mutation_gives_a_diagnosis_or_a_refusal(workbench, tmp_path, trace, data):
    path = tmp_path / "trace"
    path.write_bytes(data.draw(mutations(trace)))
    with suppress(InputError):
        for run in workbench.import_file(path, keep="full"):
            assert workbench.explain(run, wrong=True).summary
