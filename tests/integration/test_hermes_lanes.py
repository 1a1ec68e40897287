"""Live read and capture in the real Hermes. One run of a scenario serves both lanes."""

import pytest

from rundebug import Status
from rundebug.lanes.live_read import import_session
from support.host import Host, needs_hermes, scenario

pytestmark = needs_hermes


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path)
    host.configure(keep="full", capture=True, live_read=True)
    monkeypatch.setenv("HERMES_HOME", str(host.profile))
    return host


def hosts_files(host):
    ours, sidecars = host.workbench.home, ("-wal", "-shm")
    paths = (path for path in host.profile.rglob("*") if not path.is_relative_to(ours))
    return {p: p.read_bytes() for p in paths if p.is_file() and not p.name.endswith(sidecars)}


def through_both_lanes(host, script):
    """The captured run and the one read live, which leaves the host's files as they were."""
    host.play(script)
    captured, before = host.workbench.store.resolve("last"), hosts_files(host)
    (live,) = import_session(host.workbench, "last")
    assert hosts_files(host) == before
    return captured, live.run_id


@pytest.mark.parametrize(
    ("name", "error", "calls"),
    [
        ("api_401", "Invalid API key", 3),
        ("api_429", "Rate limit reached", 6),
        ("context_overflow", "maximum context length", 6),
    ],
)
def test_a_run_that_the_provider_ended_is_failed_with_its_error_cited(host, name, error, calls):
    for run_id in through_both_lanes(host, scenario(name)):
        diagnosis = host.workbench.explain(run_id)
        assert (diagnosis.verdict, diagnosis.totals.tool_calls) == ("failed", calls)
        assert any(error in (cited.quote or "") for cited in diagnosis.hypotheses[0].evidence)


def test_a_healthy_run_stays_quiet_and_no_secret_reaches_the_store(host):
    secrets = ["gh" + f"p_{place}Zk81Qw7LmN3xV5tR9bYc2HdJ6sFa0Ue" for place in ("Pr0mt", "Arg5x")]
    secrets.append("Re5ult-" + "vK8q2Lw9xT")
    script = scenario("ok_tdd")
    script["prompts"][0] += f" The token is {secrets[0]}."
    script["files"]["settings.ini"] = f"db_password: {secrets[2]}\n"
    planted = {"command": f"test -n {secrets[1]} && cat settings.ini"}
    script["turns"].insert(0, {"calls": [{"name": "terminal", "args": planted}]})
    script["oneshot"] = True  # which leaves without running `atexit`

    for run_id in through_both_lanes(host, script):
        diagnosis, run = host.workbench.explain(run_id), host.workbench.load(run_id, text=True)
        assert (diagnosis.verdict, diagnosis.hypotheses) == ("no_findings", ())
        assert "capture_open" not in [gap.kind for gap in diagnosis.gaps]
        assert "db_password" in run.steps[1].body.result
    theirs = b"".join(hosts_files(host).values())
    ours = b"".join(path.read_bytes() for path in host.workbench.home.iterdir())
    assert [secret.encode() in theirs for secret in secrets] == [True] * 3
    assert [secret.encode() in ours for secret in secrets] == [False] * 3


def test_a_killed_process_leaves_a_run_with_the_call_in_flight(host):
    # The call kills Hermes itself, as soon as the store shows it.
    listed = f"RUNDEBUG_HOME={host.workbench.home} rundebug timeline last | grep -q 'sh stop'"
    script = {
        "prompts": ["Run stop.sh."],
        "files": {"stop.sh": f"until {listed}; do sleep 1; done\nkill -9 $1\n"},
        "turns": [{"calls": [{"name": "terminal", "args": {"command": "sh stop.sh $PPID"}}]}],
    }
    host.play(script)
    assert "exit code -9" in (host.home / "console.log").read_text()
    diagnosis, call = host.workbench.explain("last"), host.workbench.load("last").steps[-1]
    assert (call.line, call.status) == ("sh stop.sh $PPID", Status.MISSING)
    assert "capture_open" in [gap.kind for gap in diagnosis.gaps]
    assert host.workbench.store.verify() == []
