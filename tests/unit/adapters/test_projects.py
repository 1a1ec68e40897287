import json
import shutil
import subprocess

import pytest

from rundebug.adapters.discovery import find_sessions, project_of
from rundebug.adapters.projects import repository
from support.homes import (
    claude_session,
    codex_header,
    codex_path,
    codex_session,
    codex_turn,
    uuid7,
    write,
)


def git(folder, *words):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)


@pytest.fixture
def repo(home):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    (home / "app" / "src").mkdir(parents=True)
    git(home / "app", "init")
    git(home / "app", "commit", "--allow-empty", "-m", "Start")
    git(home / "app", "worktree", "add", home / "fix")
    return home / "app"


def test_subfolders_worktrees_and_links_lead_to_the_main_checkout(repo, home):
    (home / "link").symlink_to(repo)
    folders = (repo, repo / "src", repo / "removed", home / "fix", home / "link" / "src")
    assert {project_of(folder) for folder in folders} == {str(repo)}


def test_all_worktrees_are_one_project_from_any_of_them(repo, home):
    git(repo, "worktree", "add", home / "removed")
    shutil.rmtree(home / "removed")
    (repo / "vendor").mkdir()
    git(repo / "vendor", "init")
    ours = [repo, repo / "src", home / "fix", home / "removed", repo / ".claude/worktrees/x"]
    paths = {claude_session(home, folder, f"s{n}") for n, folder in enumerate(ours)}
    paths.add(codex_session(home, home / "fix"))
    claude_session(home, repo / "vendor", "nested")
    claude_session(home, home / "app-two", "neighbour")

    for folder in (repo / "src", home / "fix"):
        found = find_sessions(folder)
        assert {each.path for each in found} == paths
        assert {each.project for each in found} == {str(repo)}


@pytest.mark.parametrize(
    ("folder", "project"),
    [
        ("/nowhere/app/.worktrees/x/src", "/nowhere/app"),
        ("/nowhere/app/.claude/worktrees/x", "/nowhere/app"),
        ("Z:\\app\\.claude\\worktrees\\x", "Z:\\app"),
        ("/nowhere/app/worktrees/x", "/nowhere/app/worktrees/x"),
        ("/no\0where", "/no\0where"),
    ],
)
def test_a_folder_that_is_not_here_is_its_own_project(folder, project):
    assert project_of(folder) == project


def test_without_git_the_nearest_folder_with_sessions_is_taken(home):
    (deep := home / "notes" / "a" / "b").mkdir(parents=True)
    (home / ".git").mkdir()  # of dotfiles
    at_home = claude_session(home, home, "home")
    claude_session(home, "/", "root")
    assert find_sessions(deep) == []
    assert [each.path for each in find_sessions(home)] == [at_home]

    claude_session(home, home / "notes", "far", modified=9)
    near = claude_session(home, deep.parent, "near", modified=0)
    assert [each.path for each in find_sessions(deep)] == [near]
    assert find_sessions(deep, since=near.stat().st_mtime + 1) == []


ORIGIN = "git@git.example:Team/app.git"


def remote_session(home, folder, second, url="https://me@git.example/team/app"):
    header = codex_header(folder, second, git={"repository_url": url})
    write(codex_path(home, uuid7(second)), [header, *codex_turn(second + 1, 100)])


def projects(cli, *words):
    assert cli("scan", *words).exit_code == 0
    return sorted(json.loads(row)["project"] for row in cli("list", "--json").stdout.splitlines())


@pytest.mark.parametrize(
    "url", [ORIGIN, "ssh://git@git.example:2222/team/app", "https://a:b@git.example/team/app.git/"]
)
def test_every_form_of_a_remote_names_one_repository(url):
    assert repository(url) == "git.example/team/app"


@pytest.mark.parametrize("words", [(), ("--all",)])
def test_a_removed_worktree_belongs_by_its_remote(cli, repo, home, monkeypatch, words):
    git(repo, "remote", "add", "origin", ORIGIN)
    git(home, "clone", repo, "clone")
    monkeypatch.chdir(repo)
    claude_session(home, repo, "own")
    remote_session(home, home / ".codex/worktrees/7c1e/gone", 10)
    remote_session(home, home / "clone", 20)
    remote_session(home, home / "other", 30, "https://git.example/team/other")
    assert projects(cli, *words) == ["app", "app", *(["clone", "other"] if words else [])]


def test_it_joins_its_project_once_that_is_known(cli, repo, home, monkeypatch):
    git(repo, "remote", "add", "origin", ORIGIN)
    remote_session(home, home / "app-fix", 10)
    assert projects(cli, "--all") == ["app-fix"]
    monkeypatch.chdir(repo)
    assert projects(cli) == projects(cli, "--all") == ["app"]
    assert "1 unchanged" in cli("scan").stdout
