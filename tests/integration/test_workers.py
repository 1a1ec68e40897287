"""Real worker processes, on this machine and on a Dask cluster on loopback."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from rundebug.adapters.files import open_file
from rundebug.bulk import pool
from rundebug.bulk.jobs import Job
from rundebug.cli.importing import import_files
from rundebug.core.model import Keep
from rundebug.core.settings import Redaction
from rundebug.core.store import Store
from rundebug.policy import Policy
from rundebug.workbench import Workbench
from support import DATA, ROOT, homes, jobs
from support.stored import rows

TRACES = sorted((DATA / "hermes" / "traces").glob("*.jsonl"))[:6]
POLICY = Policy(Keep.FULL, Redaction(hide_literals=("pytest",)))
# Loads the package as Hermes loads a clone. The installed one must play no part in this process.
AS_A_CLONE = f"""
import runpy, sys
runpy.run_path({str(ROOT / "bulk" / "start_worker.py")!r})["load_package"]("host.clone")
sys.modules["rundebug"] = None
from host.clone.bulk import jobs
from host.clone.cli import main
if "--cluster" in sys.argv:
    del sys.modules["rundebug"]
jobs.derived_rows = None  # so that only a worker can do a job
main()
"""


def job(path):
    return Job(path.name, 1, partial(open_file, path, None, False))


def imported(home, given, workers):
    store = Store(home)
    with closing(workers):
        outcomes = list(import_files(store, given, POLICY, workers, lambda share: None))
    return rows(store), [str(each) for each in outcomes if isinstance(each, Exception)]


@pytest.fixture
def serial(tmp_path):
    return imported(tmp_path / "serial", list(map(job, TRACES)), pool.LocalWorkers(1))[0]


def as_a_clone(*words):
    command = [sys.executable, "-c", AS_A_CLONE, *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    said = [line for line in done.stderr.splitlines() if not line.startswith("Importing ")]
    assert (done.returncode, said) == (0, [])  # a slow machine also shows its progress
    return [json.loads(line)["run_id"] for line in done.stdout.splitlines()]


def test_a_death_or_a_bug_costs_only_its_file(tmp_path, serial):
    given = list(map(job, TRACES))
    given[2:2] = [Job("deadly", 1, jobs.die), Job("odd", 1, jobs.fail)]
    stored, faults = imported(tmp_path / "pooled", given, pool.LocalWorkers(2))
    assert stored == serial
    assert faults == [
        "deadly: the worker that read it died, perhaps for lack of memory",
        "odd: rundebug failed with RuntimeError. That is a bug in rundebug",
    ]
    assert multiprocessing.active_children() == []


def test_a_pooled_scan_stores_what_a_serial_one_does(cli, home, tmp_path, monkeypatch):
    for age in range(5):
        homes.claude_session(home, "/nowhere/app", f"s{age}", age)
        homes.codex_session(home, "/nowhere/app", 10 * age, age)
    for count in "12":
        monkeypatch.setenv("RUNDEBUG_HOME", str(tmp_path / count))
        assert "10 new" in cli("scan", "--all", "--workers", count).stdout
    assert rows(Store(tmp_path / "1")) == rows(Store(tmp_path / "2"))


def test_a_pool_works_where_hermes_has_renamed_the_package(tmp_path):
    alone = Workbench(tmp_path / "alone")
    expected = [run.run_id for path in TRACES for run in alone.import_file(path)]
    assert as_a_clone("import", *TRACES, "--workers", 2) == expected


def test_a_small_import_starts_no_pool_and_none_is_needed(cli, monkeypatch):
    asked = []

    def refuse(count):
        asked.append(count)
        raise OSError

    monkeypatch.setattr(pool, "_Pool", refuse)
    assert (cli("import", *TRACES[:2]).exit_code, asked) == (0, [])
    assert (cli("import", *TRACES[2:4], "--workers", 2).exit_code, asked) == (0, [2])


def test_files_that_are_stored_are_not_redacted_again(cli, workbench, monkeypatch):
    first = cli("import", *TRACES[:2], "--subagents").stdout.splitlines()
    monkeypatch.setattr(Policy, "redacted", None)
    assert cli("import", *TRACES[1::-1], "--subagents").stdout.splitlines() == first[::-1]
    assert workbench.store.resolve("last") == first[0].split()[0]


HANGING = """
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from rundebug.bulk import jobs, pool
from rundebug.cli.exits import exit_on_error
from support.jobs import hang
given = [jobs.Job("", 1, partial(hang, Path(sys.argv[1])))] * 4
try:
    with closing(pool.LocalWorkers(2)) as workers:
        list(workers.map(partial(jobs.redact, None), given, print))
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_no_worker_is_left_behind(tmp_path, how):
    parent = subprocess.Popen(
        [
            sys.executable,
            "-c",
            f"import sys; sys.path += [{str(ROOT / 'tests')!r}]{HANGING}",
            tmp_path,
        ],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(busy := list(tmp_path.iterdir())) < 2:
        assert parent.poll() is None
        time.sleep(0.05)
    workers = [psutil.Process(int(path.name)) for path in busy]
    os.killpg(parent.pid, signal.SIGINT) if how == "Ctrl-C" else parent.kill()
    _, errors = parent.communicate(timeout=60)  # the workers hold this pipe until they end
    assert b"Traceback" not in errors
    if how == "Ctrl-C":
        assert not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("tcp://scheduler.invalid:8786", "must be tls://"),
        ("192.0.2.1:8786", "must be tls://"),
        ("tcp://localhost.invalid:8786", "must be tls://"),
        ("tcp://a.invalid@127.0.0.1:8786", "Give the scheduler's address"),
        ("ws://127.0.0.1:8786", "Give the scheduler's address"),
        ("127.0.0.1", "Give the scheduler's address"),
    ],
)
def test_a_cluster_is_refused_before_dask_is_loaded(cli, monkeypatch, address, said):
    monkeypatch.setitem(sys.modules, "distributed", None)  # so that nothing can connect
    assert "lanes.cluster true" in cli("import", TRACES[0], "--cluster", address).stderr
    cli("config", "set", "lanes.cluster", "true")
    refused = cli("import", TRACES[0], "--cluster", address)
    assert (refused.exit_code, said in refused.stderr) == (2, True)
    assert "extra `cluster`" in cli("import", TRACES[0], "--cluster", "127.0.0.1:8786").stderr


def test_a_cluster_that_loses_a_worker_stores_what_one_process_does(cli, tmp_path, serial):
    distributed = pytest.importorskip("distributed")
    import dask

    from rundebug.lanes.cluster import cluster_workers

    given, mark = list(map(job, TRACES)), tmp_path / "killed"
    given[3] = given[3]._replace(open=partial(jobs.die_once, mark, TRACES[3]))
    # Without a host, Dask listens on every interface and looks for its route to a public address.
    on_loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **on_loopback,
        ) as cluster,
    ):
        address = cluster.scheduler_address
        assert imported(tmp_path / "cluster", given, cluster_workers(address)) == (serial, [])
        assert mark.exists()
        assert "pytest" not in str(serial["bodies"])

        cli("config", "set", "lanes.cluster", "true")
        [alone] = Workbench(tmp_path / "alone").import_file(TRACES[0])
        assert as_a_clone("import", TRACES[0], "--cluster", address) == [alone.run_id]
