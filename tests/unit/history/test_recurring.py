"""What recurs across sessions, in `triage` and `explain`."""

from support import homes
from support.histories import DAY, agent, edit, needs_bundler, person, rows, store, task

RELEASED = {
    "kind",
    "title",
    "signature",
    "subject",
    "count",
    "verdicts",
    "totals",
    "example",
    "run_ids",
}
TITLE = "`rspec` is not on the path, then `bundle exec rspec`"


def test_triage_groups_an_obstacle_of_sessions_that_ended_well_by_project(cli, tmp_path):
    ids = store(tmp_path, *(task() for _ in range(3)), *(needs_bundler() for _ in range(3)))
    store(tmp_path, needs_bundler(), needs_bundler(), project="/srv/blog")
    store(tmp_path, needs_bundler(), project="/srv/wiki")
    shop, blog = rows(cli("triage", "--json"))
    assert shop.keys() >= RELEASED
    assert (shop["title"], shop["source"], shop["kind"]) == (TITLE, "obstacle", "missing_program")
    assert (shop["project"], shop["run_ids"], shop["trend"]) == ("shop", ids[:2:-1], "rising")
    assert (shop["first_seen"], shop["calls"]) == (homes.START + 3 * DAY, 6)
    assert (blog["project"], blog["count"], blog["trend"]) == ("blog", 2, "steady")
    assert f"{ids[-1]} step 2" in cli("triage").stdout


def test_triage_groups_incidents_by_kind(cli, tmp_path):
    complaint = [person("it still does not work"), edit(), agent("You're right, I missed a case.")]
    store(tmp_path, *(task(edit()) + complaint for _ in range(2)))
    [group] = (each for each in rows(cli("triage", "--json")) if each["source"] != "risk")
    assert (group["source"], group["kind"], group["count"]) == ("incident", "not_working", 2)
    assert group["cost"]["cost_usd"] > 0


def test_triage_does_not_deny_an_incident_that_does_not_recur(cli, tmp_path):
    complaint = [person("it still does not work"), edit(), agent("You're right, I missed a case.")]
    store(tmp_path, task(edit()) + complaint)
    assert cli("triage").stdout == "None of 1 stored run ended in trouble.\n"


def test_explain_says_what_other_sessions_of_the_project_had_too(cli, tmp_path, workbench):
    [first] = store(tmp_path, needs_bundler())
    workbench.import_file(next(tmp_path.glob("*.jsonl")), keep="full")
    store(tmp_path, needs_bundler(), project="/srv/blog")
    assert "Seen before" not in cli("explain", first).stdout
    _, healthy = store(tmp_path, needs_bundler(), task())
    assert f"Seen before   {TITLE} (step 2): 2 sessions" in cli("explain", first).stdout
    assert rows(cli("explain", first, "--json"))[0]["seen_before"][0]["sessions"] == 2
    assert "seen_before" not in rows(cli("explain", healthy, "--json"))[0]
