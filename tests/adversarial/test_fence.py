import os

import pytest

from rundebug import RundebugError
from rundebug.cli.agent.allowed_paths import REFUSAL, Fence


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    return path


def refuses(fence, name, **options):
    try:
        fence.file(str(name), **options)
    except RundebugError as error:
        return str(error) == REFUSAL
    return False


@pytest.fixture
def work(home):
    return touch(home / "work" / "run.jsonl").parent


@pytest.fixture
def fence(home, work):
    return Fence((), work, home / ".hermes")


@pytest.mark.parametrize(
    "name",
    [
        "work/deep/run.jsonl",
        ".hermes/session-exports/run.jsonl",
        ".claude/projects/app/run.jsonl",
        ".codex/sessions/2026/run.jsonl",
    ],
)
def test_the_working_folder_and_the_usual_folders_are_open(fence, home, name):
    assert touch(home / name) == fence.file(f"~/{name}")


def test_a_relative_path_starts_in_the_working_folder(fence, work):
    assert fence.file("./run.jsonl") == work / "run.jsonl"


@pytest.mark.parametrize(
    "name", [".hermes/state.db", ".hermes/sessions/dump.json", "work-other/run.jsonl", "run.jsonl"]
)
def test_a_file_outside_is_refused_as_a_missing_one_is(fence, home, name):
    assert refuses(fence, home / name)
    assert refuses(fence, touch(home / name))
    assert refuses(fence, f"../{name}")


def test_a_detour_does_not_tell_whether_a_folder_outside_exists(fence, home, work):
    (home / "there").mkdir()
    for folder in ("there", "absent"):
        assert fence.file(f"../{folder}/../work/run.jsonl") == work / "run.jsonl"


def test_links_are_judged_by_where_they_lead(fence, home, work):
    (work / "out.jsonl").symlink_to(touch(home / "private" / "keys.json"))
    (work / "folder").symlink_to(home / "private")
    (work / "loop").symlink_to("loop")
    (work / "in.jsonl").symlink_to("run.jsonl")
    assert all(refuses(fence, name) for name in ("out.jsonl", "folder/keys.json", "loop"))
    assert refuses(fence, "loop/../out.jsonl")
    assert fence.file("in.jsonl") == work / "run.jsonl"


@pytest.mark.parametrize("name", ["-", ".", "pipe", "a\0b", "~nobody-here/x", "x" * 5000, "\ud800"])
def test_only_regular_files_are_read(fence, work, name):
    os.mkfifo(work / "pipe")
    assert refuses(fence, name)


def test_a_gateway_in_the_home_opens_only_the_visible_files_at_its_top(home, work):
    fence = Fence((), home, home / ".hermes")
    assert touch(home / "run.jsonl") == fence.file("run.jsonl")
    assert refuses(fence, "run.jsonl", with_subagents=True)
    assert refuses(fence, work / "run.jsonl")
    assert refuses(fence, touch(home / ".claude.json"))


@pytest.mark.parametrize("profile", [".hermes", ".hermes/profiles/work"])
def test_a_gateway_in_the_hermes_home_opens_none_of_its_files(home, profile):
    keys = touch(home / ".hermes" / "auth.json")
    assert refuses(Fence((), keys.parent, home / profile), keys)


def test_the_owners_folders_replace_the_defaults(home, work):
    fence = Fence([str(home / "traces")], work, home / ".hermes")
    assert touch(home / "traces" / "run.jsonl") == fence.file("~/traces/run.jsonl")
    assert refuses(fence, "run.jsonl")
    assert refuses(fence, touch(home / ".claude" / "projects" / "run.jsonl"))
