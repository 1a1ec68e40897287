import gzip
import json
import pickle
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unicodedata import normalize

import pytest

from rundebug import RundebugError, SessionHead
from rundebug.adapters import discovery, registry
from rundebug.adapters.discovery import find_sessions, places
from rundebug.core.store.notes import Notes
from support.homes import (
    START,
    claude_path,
    claude_session,
    claude_turn,
    codex_header,
    codex_path,
    codex_session,
    gemini_session,
    uuid7,
    write,
)

APP, OTHER = Path("/nowhere/my_app.v2"), Path("/nowhere/other")
KNOWN_TYPES = re.compile(r'"type": ?"(?=user|assistant|response_item|event_msg)')


def paths(*args, **options):
    return [each.path for each in find_sessions(*args, **options)]


@pytest.fixture
def opened(monkeypatch):
    seen, real = set(), Path.open

    def spy(path, mode="r", *args, **options):
        if mode == "rb":
            seen.add(path)
        return real(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", spy)
    return seen


def test_a_project_s_sessions_come_newest_first_and_can_be_narrowed(home):
    ours = [
        gemini_session(home, APP, "hashed", modified=4),
        gemini_session(home, APP, "named", name="my-app", modified=3),
        codex_session(home, APP, modified=2),
        claude_session(home, APP, "one", modified=1),
    ]
    others = [claude_session(home, OTHER, "two"), codex_session(home, OTHER, 9)]
    others.append(gemini_session(home, OTHER, "unlisted"))

    found = find_sessions(APP)
    assert [each.path for each in found] == ours
    assert [each.format for each in found] == ["gemini", "gemini", "codex", "claude"]
    assert {(each.folder, each.project) for each in found} == {(str(APP), str(APP))}
    assert pickle.loads(pickle.dumps(found)) == found
    assert paths(APP, "claude-code") == ours[3:]
    assert paths(APP, since=START + 3) == ours[:2]
    assert set(paths(None)) == {*ours, *others}
    with pytest.raises(RundebugError, match="claude, codex, gemini"):
        find_sessions(APP, "openai")


def test_the_harnesses_variables_move_their_places(home, tmp_path, monkeypatch):
    assert places("codex") == [home / ".codex/sessions", home / ".codex/archived_sessions"]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / ".codex"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    claude_session(home, APP, "left")
    moved = {claude_session(tmp_path, APP, "a"), codex_session(tmp_path, APP)}
    moved.add(gemini_session(tmp_path, APP, "g"))

    assert set(paths(APP)) == moved
    assert all(place.is_relative_to(tmp_path) for place in (*places("claude"), *places("gemini")))


@pytest.mark.parametrize("folder", ["/nowhere/" + "long/" * 50 + "app", "/nowhere/日本 語"])
def test_any_path_is_found_by_its_lossy_name(home, folder):
    path = claude_session(home, folder, "one")
    assert paths(Path(folder)) == [path]


def test_unchanged_files_of_other_projects_are_not_opened_again(home, opened):
    ours, notes = claude_session(home, APP, "one"), Notes()
    rollout = codex_session(home, OTHER)
    claude_session(home, OTHER, "two")
    gemini_session(home, OTHER, "three")
    write(home / ".claude" / "history.jsonl", claude_turn(APP, "no"))

    first = find_sessions(APP, notes=notes)
    assert opened == {ours, rollout}
    opened.clear()
    assert find_sessions(APP, notes=notes) == first
    assert opened == {ours}
    assert rollout in paths(OTHER, notes=notes)


def test_a_noted_session_is_found_once_its_folder_is_part_of_a_repository(home, tmp_path):
    (inner := tmp_path / "repo" / "inner").mkdir(parents=True)
    rollout, notes = codex_session(home, inner), Notes()
    assert paths(inner.parent, notes=notes) == []
    (inner.parent / ".git").mkdir()
    assert paths(inner.parent, notes=notes) == [rollout]


SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": uuid7(0)}}}}


@pytest.mark.parametrize("layout", ["beside", "below", "codex", "gemini"])
def test_a_subagent_is_no_session_but_changes_its_parent_s_stamp(home, layout):
    records = claude_turn(APP, "one", isSidechain=True)
    if layout == "codex":
        parent, records = codex_session(home, APP), [codex_header(OTHER, 5, **SPAWNED)]
        child = codex_path(home, uuid7(5), "2026/06/01")
    elif layout == "gemini":
        parent = gemini_session(home, APP, "one")
        gemini_session(home, APP, "older-layout", kind="subagent")
        child = parent.parent / "one" / "child.jsonl"
    else:
        parent = claude_session(home, APP, "one")
        child = parent.parent / ("one/subagents" if layout == "below" else "") / "agent-a1.jsonl"
    notes, stamps = Notes(), set()
    for count in (1, 2):
        write(child, records * count)
        find_sessions(OTHER, notes=notes)
        (found,) = find_sessions(APP, notes=notes)
        stamps.add(found.stamp)

    assert (found.path, found.subagent_files, len(stamps)) == (parent, (child,), 2)


def test_a_session_that_is_archived_and_compressed_stays_one_session(home):
    old = codex_session(home, APP, modified=0)
    new = home / ".codex" / "archived_sessions" / f"{old.name}.gz"
    write(new, gzip.compress(old.read_bytes()), modified=1)
    assert [(each.path, each.session) for each in find_sessions(APP)] == [(new, uuid7(0))]


def test_links_and_empty_files_are_passed_over_and_a_bad_file_is_left_to_the_import(home, tmp_path):
    good = claude_session(home, APP, "good")
    bad = write(claude_path(home, APP, "bad"), b"\x1f\x8b" + b"\xff" * 99)
    write(claude_path(home, APP, "empty"), b"")
    write(claude_path(home, APP, "summary"), [{"type": "summary", "leafUuid": "u"}])
    outside = claude_session(tmp_path, APP, "outside")
    good.with_name("link.jsonl").symlink_to(outside)
    good.parent.with_name(good.parent.name + "-").symlink_to(outside.parent)
    write(home / ".codex" / "sessions", b"no folder")

    assert set(paths(APP)) == set(paths(None)) == {good, bad}


def test_an_installed_adapter_takes_part_and_a_broken_one_stops_nothing(home, monkeypatch):
    def head(records):
        return SessionHead(folder=next(records).value["cwd"])

    def find(search):
        for file in search.files(home / "logs", "*.jsonl"):
            yield search.found(file, search.head(file, head))

    adapters = {
        "broken": SimpleNamespace(places=lambda: 1 / 0, find_sessions=lambda search: 1 / 0),
        "reads-only": SimpleNamespace(),
        "steplog": SimpleNamespace(places=lambda: [home / "logs"], find_sessions=find),
    }
    entries = {name: SimpleNamespace(load=lambda a=each: a) for name, each in adapters.items()}
    monkeypatch.setattr(registry, "_entry_points", lambda: entries)
    for name, folder in (("ours", APP), ("other", OTHER)):
        write(home / "logs" / f"{name}.jsonl", [{"cwd": str(folder)}])

    assert [(each.format, each.session) for each in find_sessions(APP)] == [("steplog", "ours")]
    assert discovery.harnesses() == [*discovery.HARNESSES, "broken", "steplog"]
    assert places()[-1] == home / "logs"


@pytest.mark.parametrize("recorded", ["NFC", "NFD"])
@pytest.mark.parametrize("on_disk", ["NFC", "NFD"])
def test_accents_may_be_composed_or_apart(home, recorded, on_disk):
    folder = home / normalize(on_disk, "café") / "app"
    folder.mkdir(parents=True)
    path = claude_session(home, normalize(recorded, str(folder)), "one")

    assert paths(folder) == [path]
    assert [each.project for each in find_sessions(None)] == [str(folder)]


@pytest.mark.parametrize("write_session", [partial(claude_session, session="one"), codex_session])
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.encode("utf-16"),
        lambda text: KNOWN_TYPES.sub(r'"type": "new_', text).encode(),
    ],
    ids=["utf-16", "unknown types"],
)
def test_a_session_that_cannot_be_read_is_named_in_its_project(
    cli, home, monkeypatch, write_session, damage
):
    (project := home / "app").mkdir()
    monkeypatch.chdir(project)
    path = write_session(home, project)
    path.write_bytes(damage(path.read_text()))

    assert [each["state"] for each in json.loads(cli("scan", "--json").stdout)["found"]] == [
        "skipped"
    ]
