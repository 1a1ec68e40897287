"""`guard install`, `uninstall` and `status`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from rundebug.cli.guard import TIME_LIMIT, hosts
from rundebug.cli.guard.hosts import HOOK_TIMEOUT
from rundebug.core import __version__, errors
from support import ROOT

THEIRS = {"type": "command", "command": "rundebug guard && say done"}
SETTINGS = {
    "model": "größer",
    "hooks": {"Stop": [{"hooks": [THEIRS]}, {"hooks": []}], "PreToolUse": []},
    "permissions": {"allow": ["Bash(npm test *)"]},
}


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".claude").mkdir()
    return tmp_path / ".claude" / "settings.local.json"


def entries(cli):
    return json.loads(cli("guard", "status", "--json").stdout)["entries"]


@pytest.mark.parametrize(("indent", "line_end"), [(2, "\n"), ("\t", "\r\n")])
def test_installing_twice_adds_one_entry_and_uninstalling_restores_the_file(
    cli, path, indent, line_end
):
    text = json.dumps(SETTINGS, indent=indent, ensure_ascii=False) + "\n"
    path.write_bytes(original := text.replace("\n", line_end).encode())
    path.chmod(0o664)
    assert "Added" in cli("guard", "install", "claude").stdout
    assert "already" in cli("guard", "install", "claude").stdout
    assert len(json.loads(path.read_bytes())["hooks"]["Stop"]) == 3
    assert "Removed" in cli("guard", "uninstall", "claude").stdout
    assert (path.read_bytes(), path.stat().st_mode & 0o777, entries(cli)) == (original, 0o664, [])


def test_the_command_is_found_with_no_path_even_in_a_folder_with_spaces(
    cli, path, tmp_path, monkeypatch
):
    program = tmp_path / "my $tools" / "rundebug"
    program.parent.mkdir()
    program.symlink_to(Path(sys.executable).with_name("rundebug"))
    monkeypatch.setattr(sys, "argv", [str(program)])
    cli("guard", "install", "claude")
    (hook,) = json.loads(path.read_text())["hooks"]["Stop"][0]["hooks"]
    subprocess.run(["/bin/sh", "-c", f"PATH= {hook['command']}"], input=b"{}", check=True)
    program.unlink()
    assert "not found" in entries(cli)[0]["problem"]
    cli("guard", "install", "claude")
    assert [entry["problem"] for entry in entries(cli)] == [None]


@pytest.mark.parametrize(
    ("folder", "is_on_path", "command"),
    [
        ("José~1", False, "/{}/José~1/rundebug guard"),
        ("Ann Lee", True, "rundebug guard"),
        ("Ann O'Lee", False, '/"{}/Ann O\'Lee/rundebug" guard'),
        ("a$b", False, None),
    ],
)
def test_on_windows_the_command_has_no_single_quote_and_starts_with_none(
    cli, path, tmp_path, monkeypatch, folder, is_on_path, command
):
    program = tmp_path / folder / "rundebug"
    program.parent.mkdir()
    program.touch(0o700)
    monkeypatch.setattr(hosts, "sys", SimpleNamespace(platform="win32", argv=[str(program)]))
    monkeypatch.setenv("PATH", str(program.parent) if is_on_path else "")
    done = cli("guard", "install", "claude")
    if command is None:
        assert (done.exit_code, "on the PATH" in done.stderr, path.exists()) == (2, True, False)
        return
    (hook,) = json.loads(path.read_text())["hooks"]["Stop"][0]["hooks"]
    assert hook["command"] == command.format(str(tmp_path)[1:])
    assert [entry["problem"] for entry in entries(cli)] == [None]


def test_on_windows_an_install_command_has_the_quotes_of_cmd(monkeypatch):
    windows = SimpleNamespace(platform="win32", executable=r"C:\Python\python.exe")
    monkeypatch.setattr(errors, "sys", windows)
    said = str(errors.missing_extra("mcp", "mcp>=1.26", 'a; os_name == "nt"'))
    assert said.endswith(f'{windows.executable} -m pip install "mcp>=1.26" "a; os_name == \'nt\'"')


def test_an_entry_that_was_written_by_hand_is_removed_from_among_others(cli, path):
    shared = path.with_name("settings.json")
    ours = {"type": "command", "command": "rundebug guard"}
    shared.write_text("\ufeff" + json.dumps({"hooks": {"Stop": [{"hooks": [ours, THEIRS]}]}}))
    cli("guard", "uninstall")
    assert json.loads(shared.read_text()) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


@pytest.mark.parametrize(
    "content",
    [
        b'{"a": 1,}',
        b"// mine\n{}",
        b"[]",
        b'{"hooks": []}',
        b'{"hooks": {"Stop": {}}}',
        b"\xff{}",
        b'{"a": 1, "a": 2}',
        b'{"env": [{"a": 1, "\\u0061": 2}]}',
        b'{"a": NaN}',
        b'{"a": -Infinity}',
    ],
)
@pytest.mark.parametrize("verb", ["install", "uninstall"])
def test_a_file_that_cannot_be_written_back_is_refused(cli, path, verb, content):
    path.write_bytes(content)
    done = cli("guard", verb, "claude")
    assert (done.exit_code, str(path) in done.stderr, path.read_bytes()) == (2, True, content)
    assert "left as it is" in cli("guard", "status").stdout


@pytest.mark.parametrize(
    "value",
    [
        "1e999",
        "1e-999",
        "1.10",
        "-0",
        "1E+2",
        "0." + "1" * 40,
        "9" * 5000,
        '"é😀\u2028 \\n  x"',
        "[]",
    ],
    ids=lambda value: ascii(value[:10]),
)
def test_every_value_is_written_back_as_it_was(cli, path, value):
    path.write_bytes(original := f'{{\n  "a": {value}\n}}\n'.encode())
    assert cli("guard", "install", "claude").exit_code == 0
    assert f'"a": {value},'.encode() in path.read_bytes()
    assert cli("guard", "uninstall", "claude").exit_code == 0
    assert path.read_bytes() == original


def test_half_a_character_is_refused(cli, path):
    path.write_text(original := '{"a": "\\ud83d"}')
    assert "left as it is" in cli("guard", "install", "claude").stderr
    assert path.read_text() == original


@pytest.mark.parametrize("verb", ["install", "uninstall"])
def test_a_read_only_file_is_refused(cli, path, verb):
    ours = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "rundebug guard"}]}]}}
    path.write_text(original := json.dumps(ours))
    path.chmod(0o444)
    done = cli("guard", verb, "claude")
    assert (done.exit_code, "is read-only" in done.stderr, path.read_text()) == (2, True, original)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's file")
def test_the_file_keeps_its_owner(cli, path):
    path.write_text("{}")
    os.chown(path, 1234, 1234)
    assert cli("guard", "install", "claude").exit_code == 0
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 1234)


def test_the_users_file_follows_the_hosts_variable_and_stays_a_link(cli, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home))
    (home / "dotfile").write_text("")
    (home / "hooks.json").symlink_to("dotfile")
    assert "trust" in cli("guard", "install", "codex", "--user").stdout
    assert "guard" in (home / "dotfile").read_text()
    assert "give --user" in cli("guard", "uninstall", "codex").stdout
    assert [(entry["host"], entry["scope"]) for entry in entries(cli)] == [("codex", "user")]


def test_the_plugin_agrees_with_the_package():
    manifest = json.loads((ROOT / "plugin/.claude-plugin/plugin.json").read_text())
    (group,) = json.loads((ROOT / "plugin/hooks/hooks.json").read_text())["hooks"]["Stop"]
    assert manifest["version"] == __version__
    assert group["hooks"][0]["timeout"] == HOOK_TIMEOUT > TIME_LIMIT
