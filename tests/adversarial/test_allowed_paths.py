import os

import pytest

from rundebug import RundebugError
from rundebug.cli.agent import REFUSAL, AllowedPaths


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    return path


def refuses(allowed_paths, name, **options):
    try:
        allowed_paths.file(str(name), **options)
    except RundebugError as error:
        return str(error) == REFUSAL
    return False


@pytest.fixture
def work(home):
    return touch(home / "work" / "run.jsonl").parent


@pytest.fixture
def allowed_paths(home, work):
    return AllowedPaths((), work, home / ".hermes")


@pytest.mark.parametrize(
    "name",
    [
        "work/deep/run.jsonl",
        ".hermes/session-exports/run.jsonl",
        ".claude/projects/app/run.jsonl",
        ".codex/sessions/2026/run.jsonl",
    ],
)
def test_the_working_folder_and_the_usual_folders_are_open(allowed_paths, home, name):
    assert touch(home / name) == allowed_paths.file(f"~/{name}")


def test_a_relative_path_starts_in_the_working_folder(allowed_paths, work):
    assert allowed_paths.file("./run.jsonl") == work / "run.jsonl"


@pytest.mark.parametrize(
    "name", [".hermes/state.db", ".hermes/sessions/dump.json", "work-other/run.jsonl", "run.jsonl"]
)
def test_a_file_outside_is_refused_as_a_missing_one_is(allowed_paths, home, name):
    assert refuses(allowed_paths, home / name)
    assert refuses(allowed_paths, touch(home / name))
    assert refuses(allowed_paths, f"../{name}")


def test_a_detour_does_not_tell_whether_a_folder_outside_exists(allowed_paths, home, work):
    (home / "there").mkdir()
    for folder in ("there", "absent"):
        assert allowed_paths.file(f"../{folder}/../work/run.jsonl") == work / "run.jsonl"


def test_links_are_judged_by_where_they_lead(allowed_paths, home, work):
    (work / "out.jsonl").symlink_to(touch(home / "private" / "keys.json"))
    (work / "folder").symlink_to(home / "private")
    (work / "loop").symlink_to("loop")
    (work / "in.jsonl").symlink_to("run.jsonl")
    assert all(refuses(allowed_paths, name) for name in ("out.jsonl", "folder/keys.json", "loop"))
    assert refuses(allowed_paths, "loop/../out.jsonl")
    assert allowed_paths.file("in.jsonl") == work / "run.jsonl"


@pytest.mark.parametrize("name", ["-", ".", "pipe", "a\0b", "~nobody-here/x", "x" * 5000, "\ud800"])
def test_only_regular_files_are_read(allowed_paths, work, name):
    os.mkfifo(work / "pipe")
    assert refuses(allowed_paths, name)


def test_a_gateway_in_the_home_opens_only_the_visible_files_at_its_top(home, work):
    allowed_paths = AllowedPaths((), home, home / ".hermes")
    assert touch(home / "run.jsonl") == allowed_paths.file("run.jsonl")
    assert refuses(allowed_paths, "run.jsonl", with_subagents=True)
    assert refuses(allowed_paths, work / "run.jsonl")
    assert refuses(allowed_paths, touch(home / ".claude.json"))


@pytest.mark.parametrize("profile", [".hermes", ".hermes/profiles/work"])
def test_a_gateway_in_the_hermes_home_opens_none_of_its_files(home, profile):
    keys = touch(home / ".hermes" / "auth.json")
    assert refuses(AllowedPaths((), keys.parent, home / profile), keys)


def test_the_owners_folders_replace_the_defaults(home, work):
    allowed_paths = AllowedPaths([str(home / "traces")], work, home / ".hermes")
    assert touch(home / "traces" / "run.jsonl") == allowed_paths.file("~/traces/run.jsonl")
    assert refuses(allowed_paths, "run.jsonl")
    assert refuses(allowed_paths, touch(home / ".claude" / "projects" / "run.jsonl"))
