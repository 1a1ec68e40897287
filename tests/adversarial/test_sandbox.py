"""What the operator's command can and cannot do under the real bubblewrap."""

import os
import socket
import subprocess
import sys
import venv

import pytest

from rundebug.lanes.bisect import sandbox
from rundebug.lanes.bisect.copies import copy_of
from rundebug.lanes.bisect.sandbox import Sandbox
from support.projects import needs_bubblewrap, project, snapshot

pytestmark = needs_bubblewrap


@pytest.fixture
def inside(tmp_path):
    workspace = project(tmp_path / "project")

    def run(*command, seconds=60, megabytes=512, allowed=()):
        before = snapshot(workspace)
        with copy_of(workspace) as copy:
            result = sandbox.run(Sandbox(command, workspace, seconds, megabytes, allowed), copy)
        assert snapshot(workspace) == before
        assert not copy.exists()
        return result

    return run


def test_a_server_on_the_hosts_loopback_cannot_be_reached(inside):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in inside(sys.executable, "-c", code).output
        assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_owners_home_and_environment_are_hidden(inside, home, monkeypatch):
    project(home, {".ssh/id": "private", "data/set.csv": "shared"})
    monkeypatch.setenv("DEPLOY_TOKEN", "private")
    seen = inside("sh", "-c", "env; cat ~/.ssh/id ~/data/set.csv; find ~", allowed=[home / "data"])
    assert "shared" in seen.output
    assert "private" not in seen.output


def test_a_toolchain_in_the_home_works_and_shows_only_its_working_parts(inside, home, monkeypatch):
    venv.create(home / "env", symlinks=True)
    project(home, {"env/pip.conf": "private", ".cargo/credentials.toml": "private"})
    project(home, {".cargo/bin/cargo": "#!/bin/sh\necho cargo ran"})
    (home / ".cargo/bin/cargo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/env/bin:{home}/.cargo/bin:{os.environ['PATH']}")
    line = "python -c 'import sys; print(sys.prefix)'; cargo; cat ~/env/pip.conf ~/.cargo/cred*"
    said = inside("sh", "-c", line).output
    assert said.startswith(f"{home}/env\ncargo ran\n")
    assert "private" not in said


def test_only_the_copy_takes_writes(inside, home, tmp_path):
    data = project(tmp_path / "data")
    before = snapshot(data), snapshot(home)
    assert inside("sh", "-c", "echo x > a.txt && rm -r src").exit_code == 0
    for place in (home / "x", data / "a.txt"):
        assert "Read-only" in inside("touch", str(place), allowed=[data]).output
    inside("touch", "../beside")
    assert not (tmp_path / "beside").exists()
    assert (snapshot(data), snapshot(home)) == before
    assert inside("sh", "-c", "test -w /usr || test -w /etc || test -w /").exit_code == 1


def test_time_runs_out_even_while_a_child_holds_the_output(inside):
    assert inside("sh", "-c", "sleep 600 & sleep 600", seconds=0.5).exit_code is None


def test_memory_is_limited(inside):
    command = sys.executable, "-c", "bytearray(200 * 2**20)"
    assert inside(*command).exit_code == 0
    assert "MemoryError" in inside(*command, megabytes=64).output
    assert inside("sh", "-c", "head -c 32M /dev/zero > /tmp/big", megabytes=16).exit_code


def test_only_the_end_of_a_flood_is_held(inside):
    said = inside("sh", "-c", "yes | head -c 5M; echo end").output
    assert said.endswith("end\n")
    assert len(said) < 200_000


def test_cleaning_up_does_not_follow_a_link_that_the_command_left(inside, tmp_path):
    outside = project(tmp_path / "outside")
    (outside / "src").chmod(0o500)
    before = snapshot(outside)
    inside("sh", "-c", f"ln -s {outside}/src src/link && chmod 0 src")
    assert snapshot(outside) == before
