from pathlib import Path

import pytest

from rundebug import Event, Source, Usage
from rundebug.adapters import droid as adapter
from rundebug.adapters.discovery import find_sessions
from rundebug.adapters.files import traces_in
from support.agents import APP, droid_header, droid_line, text
from support.harnesses import events, kinds, only, returns, user, uses
from support.homes import write


def read(*messages):
    return events(adapter, droid_header(), *map(droid_line, messages))


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (returns("Error: no such file"), "error"),
        (returns("Error: a line of a log", is_error=False), "ok"),
        (returns("Error: Tool execution cancelled by user", is_error=True), "cancelled"),
    ],
)
def test_a_result_s_words_count_where_there_is_no_flag(message, status):
    assert read(message)[0].result.status == status


def test_attached_files_and_notices_are_not_the_person_s_words():
    attached = user([text("Fix @a.py"), text("Contents of /a.py (lines 1-1 of 1):\nx = 1")])
    found = read(attached, user("Request interrupted by user"), user("Hm", visibility="user_only"))

    assert (kinds(found), found[1].text) == ("note prompt interrupt note", "Fix @a.py")


@pytest.mark.parametrize("searched", [True, False])
def test_a_subagent_s_steps_and_usage_join_its_parent_s(home, searched):
    folder = home / ".factory" / "sessions" / "-nowhere-app"
    parent = write(folder / "one.jsonl", [droid_header(), droid_line(uses("Task", prompt="Look"))])
    header = droid_header("sub", callingSessionId="one", callingToolUseId="c1")
    write(folder / "sub.jsonl", [header, {"type": "message", "role": "assistant", "text": "Seen."}])
    for name, output in (("one", 10), ("sub", 5)):
        write(folder / f"{name}.settings.json", [{"tokenUsage": {"outputTokens": output}}])

    (session,) = find_sessions(Path(APP))
    found = list(adapter.read(session.source() if searched else Source(parent, subagents=True)))

    assert [(each.agent, each.tokens.output) for each in only(Usage, found)] == [
        (None, 10),
        ("sub", 5),
    ]
    reply = only(Event, found)[-1]
    assert (reply.text, reply.parent_call, reply.place.part) == ("Seen.", "c1", "subagent-1")
    assert traces_in(folder) == [parent]
    assert not only(Usage, adapter.read(Source(parent)))
