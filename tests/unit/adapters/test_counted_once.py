"""Forks, resumed sessions and subagents repeat what other files hold."""

import json
import lzma
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from rundebug import About, Event, Gap, Source, Usage
from rundebug.adapters import registry
from rundebug.adapters.discovery import find_sessions
from rundebug.adapters.files import traces_in
from rundebug.adapters.search import creation_time
from rundebug.core.normalize import private_key
from rundebug.core.store.notes import Notes
from support import DATA, agents
from support.harnesses import codex_call, codex_event, jsonl, only
from support.homes import (
    claude_path,
    claude_turn,
    codex_header,
    codex_path,
    codex_turn,
    iso,
    uuid7,
    write,
)

APP = "/nowhere/app"
PARENT_STORED = {private_key("claude", "parent")}


def read(source):
    """The numbers of the tasks, the tokens, and what is said of a fork."""
    found = list(registry.choose(source)[1].read(source))
    tasks = [int(each.text.split()[1]) for each in only(Event, found) if each.kind == "prompt"]
    said = " ".join(gap.statement for gap in only(Gap, found) if gap.kind == "forked")
    return tasks, sum(each.tokens.input or 0 for each in only(Usage, found)), said


def history(**options):
    return {each.session: read(each.source())[:2] for each in find_sessions(None, **options)}


@pytest.fixture
def forked(home):
    """The fork has the parent's first turn under its own session id, as Claude Code writes it."""
    shared = claude_turn(APP, "parent", 0)
    parent = write(claude_path(home, APP, "parent"), shared + claude_turn(APP, "parent", 1), 5)
    copy = [each | {"sessionId": "fork"} for each in shared]
    return parent, write(claude_path(home, APP, "fork"), copy + claude_turn(APP, "fork", 2), 6)


def test_a_claude_fork_is_whole_by_itself_and_less_the_copy_in_the_history(forked):
    assert read(Source(forked[1])) == ([0, 2], 200, "")
    assert history(stored=PARENT_STORED) == FORK_KNOWN
    assert "left out" in read(find_sessions(None, stored=PARENT_STORED)[0].source())[2]


FORK_KNOWN = {"parent": ([0, 1], 200), "fork": ([2], 100)}


def test_where_nothing_tells_the_original_both_stay_whole(forked):
    notes, whole = Notes(), {"parent": ([0, 1], 200), "fork": ([0, 2], 200)}
    assert history(notes=notes) == history(notes=notes, stored=PARENT_STORED) == whole


@pytest.mark.parametrize(
    "marks", [{"sessionId": "parent"}, {"forkedFrom": {"sessionId": "parent"}}]
)
def test_a_recorded_parent_wins_over_the_stored_run(forked, marks):
    records = [json.loads(line) for line in forked[1].read_text().splitlines()]
    write(forked[1], [each | marks for each in records[:2]] + records[2:], 1)
    assert history(stored={private_key("claude", "fork")}) == FORK_KNOWN


def test_the_file_made_first_is_the_original_though_it_was_worked_in_later(home):
    def turn(session, number):
        now = {"timestamp": datetime.now(UTC).isoformat()}
        return [each | now for each in claude_turn(APP, session, number)]

    shared = turn("parent", 0)
    parent = write(claude_path(home, APP, "parent"), shared)
    if creation_time(parent) is None:
        pytest.skip("this file system does not tell when a file was made")
    time.sleep(0.05)
    copy = [each | {"sessionId": "fork"} for each in shared]
    write(claude_path(home, APP, "fork"), copy + turn("fork", 2), 1)
    write(parent, shared + turn("parent", 1), 9)
    assert history() == FORK_KNOWN


def test_the_copy_stays_the_fork_s_when_the_parent_grows_or_is_compressed(forked):
    notes, parent = Notes(), forked[0]
    history(notes=notes, stored=PARENT_STORED)
    write(parent, parent.read_bytes() + jsonl(claude_turn(APP, "parent", 3)), 9)
    expected = {"parent": ([0, 1, 3], 300), "fork": ([2], 100)}
    assert history(notes=notes) == expected
    write(parent.with_suffix(".jsonl.xz"), lzma.compress(parent.read_bytes()), 10)
    parent.unlink()
    assert history(notes=notes) == expected


def test_a_copy_whose_original_is_gone_counts_unless_that_was_stored(forked):
    notes = Notes()
    before = find_sessions(None, notes=notes, stored=PARENT_STORED)[0].stamp
    forked[0].unlink()

    assert history(notes=notes, stored=PARENT_STORED) == {"fork": ([2], 100)}
    assert find_sessions(None, notes=notes, stored=PARENT_STORED)[0].stamp == before
    assert history(notes=notes) == {"fork": ([0, 2], 200)}
    assert find_sessions(None, notes=notes)[0].stamp != before


def test_a_copy_can_begin_at_a_compaction(home):
    shared = claude_turn(APP, "parent", 1, isCompactSummary=True)
    write(claude_path(home, APP, "parent"), claude_turn(APP, "parent", 0) + shared, 9)
    write(claude_path(home, APP, "fork"), shared + claude_turn(APP, "fork", 2), 3)
    assert history() == {"parent": ([0], 200), "fork": ([2], 100)}


PARENT = [codex_header(APP, 0), *codex_turn(1, 100), *codex_turn(2, 200)]
FORK = codex_header(APP, 10, forked_from_id=uuid7(0))
OWN = codex_turn(10, 300)


def without_ids(records, second):
    kept = [each for each in records if each["payload"].get("type") != "task_started"]
    return [each | {"timestamp": iso(second)} for each in kept]


@pytest.mark.parametrize(
    "records",
    [
        [FORK, *PARENT, *OWN],
        [FORK, *PARENT[1:], *OWN],
        [FORK, PARENT[0], codex_event("task_started", turn_id="old", started_at=9), *PARENT, *OWN],
        without_ids([FORK, *PARENT], 10) + without_ids(OWN, 20),
        [codex_header(APP, 0, subagent_history_start_ordinal=len(PARENT)), *PARENT[1:], *OWN],
    ],
)
def test_a_codex_fork_is_not_billed_for_its_copy(records):
    tasks, tokens, said = read(Source(jsonl(records), own_turns=True))
    assert (tasks, tokens) == ([10], 100)
    assert "left out" in said

    tasks, tokens, _ = read(Source(jsonl(records)))
    assert (len(tasks) > 1, tokens) == (True, 100)


def test_a_codex_fork_without_a_copy_loses_nothing():
    pointing = codex_header(APP, 10, forked_from_id=uuid7(0), history_base={"thread_id": uuid7(0)})
    tasks, tokens, said = read(Source(jsonl([pointing, *OWN])))
    assert (tasks, tokens) == ([10], 100)
    assert "goes on from another" in said
    assert read(Source(jsonl([FORK, *OWN]))) == ([10], 100, "")


@pytest.fixture
def spawned(home):
    """A parent, and its compressed subagent of a later day."""
    spawn = codex_call("spawn_agent", f'{{"agent_id": "{uuid7(10)}"}}')
    parent = [codex_header(APP, 0), *codex_turn(1, 100, *spawn)]
    header = codex_header(APP, 10, thread_source="subagent", parent_thread_id=uuid7(0))
    child = codex_path(home, uuid7(10), "2026/06/01").with_suffix(".jsonl.xz")
    write(child, lzma.compress(jsonl([header, *parent, *codex_turn(11, 200)])), 2)
    return write(codex_path(home, uuid7(0)), parent, 1), child


@pytest.mark.parametrize("subagents", [True, False])
def test_a_codex_folder_holds_each_subagent_once(home, spawned, subagents):
    paths = traces_in(home, subagents)
    runs = [read(Source(path, subagents=subagents, own_turns=True))[:2] for path in paths]
    assert runs == ([([1, 11], 200)] if subagents else [([1], 100), ([11], 100)])


def test_a_subagent_without_its_parent_is_still_imported_with_its_folder(home, spawned):
    spawned[0].unlink()
    assert traces_in(home) == [spawned[1]]


def test_a_found_session_takes_in_a_subagent_that_no_call_names(home, spawned):
    review = codex_header(APP, 20, source={"subagent": "review"}, parent_thread_id=uuid7(0))
    write(codex_path(home, uuid7(20)), [review, *codex_turn(21, 100)])
    assert history() == {uuid7(0): ([1, 11, 21], 300)}


def test_a_thread_that_goes_on_in_a_new_file_keeps_both(home, spawned):
    base = {"thread_id": uuid7(0), "end_ordinal_exclusive": 4}
    header = codex_header(APP, 30, id=uuid7(0), history_base=base)
    write(codex_path(home, uuid7(30)), [header, *codex_turn(31, 200)])
    assert sorted(history().values()) == [([1, 11], 200), ([31], 100)]


def family(source):
    found = only(About, registry.choose(source)[1].read(source))
    (own,) = {each.family for each in found if each.family}
    return own


def test_claude_forks_are_of_one_family_also_from_a_compaction_on(home):
    first, summary = claude_turn(APP, "root", 0), claude_turn(APP, "root", 1, isCompactSummary=True)
    queued = {"type": "queue-operation", "operation": "dequeue", "timestamp": iso(50)}
    files = {"root": first + summary, "fork": first, "late": [queued, *summary], "later": summary}
    for number, (name, copy) in enumerate(files.items(), 2):
        records = [each | {"sessionId": name} for each in copy] + claude_turn(APP, name, number)
        write(claude_path(home, APP, name), records, 9)
    write(claude_path(home, APP, "other"), claude_turn(APP, "other"), 9)

    scanned = {each.session: family(each.source()) for each in find_sessions(None)}
    assert scanned.pop("other") != first[0]["uuid"]
    assert scanned == dict.fromkeys(files, first[0]["uuid"])
    by_path = (Source(claude_path(home, APP, name), subagents=True) for name in files)
    assert set(map(family, by_path)) == {first[0]["uuid"]}


def test_codex_forks_and_theirs_are_of_one_family():
    second = codex_header(APP, 20, forked_from_id=uuid7(10))
    files = [PARENT, [FORK, *PARENT, *OWN], [second, FORK, *PARENT, *OWN]]
    assert {family(Source(jsonl(records))) for records in files} == {uuid7(0)}


@pytest.mark.parametrize("harness", ["pi", "droid"])
def test_a_recorded_fork_is_of_its_parent_s_family_and_no_other(harness):
    families = [family(Source(path)) for path in (DATA / "recorded" / harness).rglob("*.jsonl")]
    assert sorted(Counter(families).values()) == [1, 2]


def test_a_recorded_opencode_fork_is_of_its_parent_s_family():
    exports = (DATA / "recorded/opencode/exports.jsonl").read_bytes().splitlines()
    families = Counter(family(Source(export)) for export in exports)
    assert sorted(families.values()) == [1, 1, 1, 2]


def test_a_copy_that_pi_restamped_is_not_billed():
    header, *copy = agents.pi([agents.Prompt("Task 1"), "Done."])
    for each in copy:
        each["timestamp"], each["message"]["timestamp"] = agents.iso(9), agents.ms(1)
    fork = [header | {"branchedFrom": "parent.jsonl", "timestamp": agents.iso(9)}, *copy]
    assert read(Source(jsonl(fork)))[:2] == ([1], 0)


@pytest.mark.parametrize(("counted", "tokens"), [(1, 100), (2, 0)])
def test_a_copilot_fork_is_not_billed_for_its_copy(counted, tokens):
    """Its total is of no use if it goes on from the parent's."""
    parent = agents.copilot([agents.Prompt("Task 1"), "Done."])
    _, *own, _ = agents.copilot([agents.Prompt("Task 2"), "Done."])
    note = agents.copilot_event("session.info", infoType="fork", message="Forked from a as b.")
    fork = jsonl([*parent, note, *own, agents.copilot_shutdown(counted)])

    assert read(Source(fork, own_turns=True))[:2] == ([2], tokens)
    assert read(Source(fork))[:2] == ([1, 2], tokens)
    assert family(Source(fork)) == family(Source(jsonl(parent)))
