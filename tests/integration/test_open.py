"""`rundebug open` as a process: who is let in, how the browser starts, and how it ends."""

import re
import signal
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from support import HERMES
from support.histories import rows
from support.repositories import Repo
from support.served import served, went_wrong


@pytest.fixture
def repo(home, tmp_path, monkeypatch):
    repo = Repo(home, tmp_path / "shop")
    repo.commit({"README.md": "A shop.\n"})
    repo.session(*went_wrong())
    monkeypatch.chdir(repo.root)
    return repo


@pytest.fixture
def server(repo):
    with served(repo.root, "--no-browser") as running:
        yield running


def test_it_serves_this_projects_sessions_on_a_free_port_of_loopback_only(server, repo):
    page = server.request(server.root)
    assert (page.status, "Fix the rounding of totals" in page.text) == (200, True)
    sockets = psutil.Process(server.process.pid).net_connections()
    listening = [tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", server.port)]
    with served(repo.root, "--no-browser") as second:
        assert second.port != server.port
        assert second.request(server.root).status == 403  # it has a token of its own


def test_a_request_needs_the_token_and_its_own_host_and_origin(server, cli):
    root, port, token = server.root, server.port, server.token
    assert len(token) >= 32
    page = server.request(root)
    [dismiss] = server.request(root + page.links('class="title"')[0]).forms
    refused = [
        *(server.request(path) for path in ("/", "/sessions", f"/{token[:-1]}/", "/%C3%A9/")),
        server.request(f"/{dismiss}", "POST"),
        server.request("/", Cookie=f"token={token}"),
        server.request(root, Host=f"example.com:{port}"),
        server.request(root, Host="127.0.0.1:1"),
        server.request(root, Origin="https://example.com"),
        server.request(root + dismiss, "POST", Origin="http://127.0.0.1:1"),
        server.request(root + dismiss, "POST", Origin="null"),
    ]
    for each in refused:
        assert each.status == 403
        assert token not in each.html + str(each.headers)
        assert "rounding" not in each.html
    assert rows(cli("explain", "last", "--json"))[0]["incidents"]
    assert server.request(root + dismiss, "POST", Origin=f"http://127.0.0.1:{port}").status == 303
    assert server.request(root, Host=f"localhost:{port}").status == 200
    assert server.request(root[:-1]).headers["Location"] == root


def test_every_answer_has_a_strict_policy_and_no_cookie(server):
    pages = ("", "session?id=last", "file?path=README.md", "nowhere")
    for path in ("/", *(server.root + each for each in pages)):
        page = server.request(path)
        policy = page.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';")
        assert policy.endswith("frame-ancestors 'none'")
        assert not re.search(r"unsafe|\*|http|data:|(script|style)-src 'self'", policy)
        assert page.headers["Referrer-Policy"] == "same-origin"
        assert page.headers["Cache-Control"] == "no-store"
        assert "Set-Cookie" not in page.headers
        assert server.token not in page.html  # so a saved page does not hold it


def test_a_scan_and_a_delete_beside_it_do_no_harm(server, repo, cli):
    for number in range(5):
        repo.session(*went_wrong(f"Fix report {number}."))
    command = [sys.executable, "-m", "rundebug", "scan"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as scan:
        while scan.poll() is None:
            assert server.request(f"{server.root}sessions").status == 200
            time.sleep(0.1)
    assert scan.returncode == 0
    assert "6 sessions" in server.request(server.root).text
    assert cli("status", "--verify").exit_code == cli("delete", "last").exit_code == 0
    repo.session(*went_wrong("Fix the footer of the invoice page."))
    assert server.request(f"{server.root}scan", "POST").status == 303
    assert "Fix the footer" in server.request(server.root).text


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_browser_gets_a_private_file_which_goes_at_the_end(tmp_path, monkeypatch, ending):
    browser, given = tmp_path / "browser", tmp_path / "given"
    browser.write_text(f'#!/bin/sh\necho "$@" > {given}.part && mv {given}.part {given}\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    with served(tmp_path) as server:
        deadline = time.monotonic() + 60
        while not given.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert server.token not in given.read_text()
        file = Path(urlsplit(given.read_text().strip()).path)
        assert server.address in file.read_text()
        assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]
        with socket.create_connection(("127.0.0.1", server.port)):  # a browser keeps one idle
            assert server.request(server.root).status == 200
            server.process.send_signal(ending)
            printed, errors = server.process.communicate(timeout=60)
    assert (server.process.returncode, printed) == (0, "")
    assert server.token not in errors
    assert "Traceback" not in errors
    assert not file.parent.exists()


def test_ctrl_c_ends_it_in_the_middle_of_a_page(server, workbench):
    [dismiss] = server.request(f"{server.root}session?id=last").forms
    with workbench.store.database.writing(), ThreadPoolExecutor() as pool:  # it must wait for us
        waiting = pool.submit(server.request, server.root + dismiss, "POST")
        process = psutil.Process(server.process.pid)
        while not any("rundebug.db" in each.path for each in process.open_files()):
            assert not waiting.done()
            time.sleep(0.02)
        server.process.send_signal(signal.SIGINT)
        assert "Traceback" not in server.process.communicate(timeout=60)[1]
        assert (server.process.returncode, waiting.result().status) == (0, 503)


def test_a_run_and_a_port_can_be_named(tmp_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("open", "--port", port, "--no-browser")
        assert (result.exit_code, result.stdout) == (2, "")
        assert f"Cannot listen on port {port}" in result.stderr
    with served(tmp_path, HERMES / "false_success.jsonl", "--port", port, "--no-browser") as server:
        page = server.request(server.address.removeprefix(f"http://127.0.0.1:{port}"))
        assert 'id="timeline"' in page.html
    assert cli("open", "0123abcd", "--no-browser").exit_code == 2


def test_no_other_command_loads_the_server():
    code = (
        "import sys; from rundebug.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'starlette', 'uvicorn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
