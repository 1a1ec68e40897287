import json
import time
from datetime import UTC, datetime
from itertools import chain, count

import pytest
from msgspec.structs import replace

from rundebug.cli.filtering import DATE, END_DATE
from rundebug.core.diagnose import diagnose
from rundebug.core.history.occurrences.reading import Reading
from rundebug.core.history.paging import sorted_ids
from rundebug.core.history.queries import Filter
from rundebug.core.history.summary import overview
from rundebug.core.model import Citation, Confidence, Incident, SessionInfo
from rundebug.core.normalize import private_key
from rundebug.core.render.terminal.history import render_overview, render_runs
from rundebug.core.store import FromFile, NewRecords
from support.harnesses import claude_line, user
from support.runs import call, event, prompt, reply, run_of, shell

DAY = 86_400
MARCH = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
FAILING = shell("pytest", "FAILED test_a.py::test_a\n1 failed in 0.1s", 1)
FALSE_CLAIM = [FAILING, reply("All tests pass.")]
CAUGHT = [*FALSE_CLAIM, prompt("No, the tests still fail."), *FALSE_CLAIM]


def paid(usd, **fields):
    return event("usage", input_tokens=10, output_tokens=1, cost_usd=usd, **fields)


def sent(tokens, cached=0, written=0, **fields):
    """At $3 a million, $0.30 from the cache and $3.75 into it."""
    counts = {"cache_read_tokens": cached, "cache_write_tokens": written, "output_tokens": 0}
    return event("usage", model="claude-sonnet-4-5", input_tokens=tokens, **counts, **fields)


def read(path, tokens=1):
    return call("read_file", {"path": path}, "abc " * tokens)


def write(path):
    return call("write_file", {"path": path, "content": "x = 1"})


@pytest.fixture
def add(workbench, tmp_path):
    numbers = count()

    def add(*events, project="shop", day=0, title=None, session=None):
        number, at = next(numbers), None if day is None else MARCH + day * DAY
        timed = [{"time": at} | each if at else each for each in (prompt(), *events)]
        trace = run_of(*timed)
        key = private_key(str(tmp_path / project))
        info = SessionInfo(session or str(number), key, project, None, title)
        records = NewRecords.of(replace(trace, session=info))
        return workbench.store.save(FromFile(str(number)), [records])[0]

    return add


@pytest.fixture
def rows(cli):
    return lambda *words: list(map(json.loads, cli(*words, "--json").stdout.splitlines()))


@pytest.fixture
def three(add):
    return [
        add(paid(1), *CAUGHT, day=2, title="Add VAT"),
        add(paid(5), reply("Hello."), project="blog"),
        add(reply("Hello."), day=None),
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", [2, 1, 0]),
        ("--project Blog", [1]),
        ("--project .", [2, 0]),
        ("--project ../../blog", [1]),
        ("--project nowhere", []),
        ("--since 2026-03-02", [0]),
        ("--until 2026-03-01", [1]),
        ("--harness v1", [2, 1, 0]),
        ("--harness claude-code", []),
        ("--verdict failed --verdict stalled", [0]),
        ("--incident not_working", [0]),
        ("--incident thrash", []),
        ("--grep vat", [0]),
        ("--sort cost", [1, 0, 2]),
        ("--sort incidents", [0, 1, 2]),
    ],
)
def test_list_filters_and_sorts(three, rows, tmp_path, monkeypatch, words, expected):
    for folder in ("shop/src", "blog"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop/src")
    assert [three.index(row["run_id"]) for row in rows("list", *words.split())] == expected


@pytest.mark.parametrize(
    "words", ["list --since soon", "list --harness no", "cost last --all", "cost --all --project ."]
)
def test_bad_usage_is_refused(cli, three, words):
    assert cli(*words.split()).exit_code == 2


def test_until_includes_its_day(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: MARCH + 60)
    words = ["2026-03-01", "2026-03-01T02:00+02:00", "yesterday", "7d"]
    assert [DATE(word) - MARCH for word in words] == [0, 0, -DAY, 60 - 7 * DAY]
    assert [END_DATE(word) - MARCH for word in words] == [DAY, 0, 0, 60 - 7 * DAY]


def test_days_are_local_on_screens_and_in_filters(cli, add, rows, time_zone, tmp_path):
    run_id = add(paid(1), *FALSE_CLAIM)
    in_utc = (
        cli("explain", run_id, "--json").stdout,
        cli("export", run_id, "--as", "html", "--out", "-").stdout,
    )
    time_zone("PST8PDT,M3.2.0,M11.1.0")
    assert in_utc == (
        cli("explain", run_id, "--json").stdout,
        cli("export", run_id, "--as", "html", "--out", "-").stdout,
    )
    assert [day["name"] for day in rows("cost")[0]["days"]] == ["2026-02-28"]
    for words in (["list"], ["explain", run_id], ["timeline", run_id, "--step", 1]):
        assert "2026-02-28 16:00" in cli(*words).stdout
    assert rows("list", "--since", "2026-02-28", "--until", "2026-02-28")
    assert not rows("list", "--since", "2026-03-01")
    assert END_DATE("2026-03-08") - DATE("2026-03-08") == DAY - 3600  # the clocks go forward
    assert DATE("0001-01-01") < END_DATE("9999-12-31")


def test_a_row_is_whole_in_80_columns_and_holds_no_private_digest(workbench, three, rows):
    screen = render_runs(workbench.summaries(), True, "rundebug").plain(80)
    assert f'{three[0]} 2026-03-03 00:00 v1 2 2 $1.00 failed shop · "Add VAT"' in " ".join(
        screen.split()
    )
    assert not {"identity", "project_key"} & rows("list")[0].keys()


@pytest.mark.parametrize("words", ["list", "list --json", "cost", "cost --json"])
def test_hide_rules_reach_titles_projects_models_and_tools(cli, add, words):
    big = call("bluebird", output="word " * 9000)
    used = [sent(100), big, sent(20_000), paid(1, model="bluebird"), reply()]
    add(*used, project="bluebird", title="Ship bluebird")
    assert "bluebird" in cli(*words.split()).stdout
    cli("config", "add", "redact.hide_literals", "bluebird")
    assert "bluebird" not in cli(*words.split()).stdout


def test_a_hide_rule_reaches_the_groups_of_triage_and_what_grep_matches(cli, add, rows):
    add(shell("bluebird", "bash: bluebird: command not found", 127), reply("I could not run it."))
    assert "bluebird" in cli("triage", "--json").stdout
    assert rows("list", "--grep", "bluebird")
    cli("config", "add", "redact.hide_literals", "bluebird")
    assert "bluebird" not in cli("triage", "--json").stdout
    assert not rows("list", "--grep", "bluebird")


def test_runs_are_paged_in_order(workbench, three):
    with workbench.history() as history:
        assert sorted_ids(history, Filter(), limit=1, skip=1, sort="cost") == three[:1]


def test_a_session_counts_once_by_its_longest_run(cli, add, rows):
    grown = add(paid(1), reply("One."), prompt(), paid(2), *FALSE_CLAIM, session="s")
    early = add(paid(1), *FALSE_CLAIM, session="s")
    assert [row["superseded_by"] for row in rows("list")] == [grown, None]
    assert f"superseded by {grown}" in cli("list").stdout
    assert rows("triage")[0]["run_ids"] == [grown]
    assert rows("cost")[0]["total"]["cost"]["cost_usd"] == 3
    assert early not in cli("cost").stdout


def test_cost_is_split_and_the_unknown_stays_unknown(cli, three, add, rows):
    add(paid(2, model="m"), reply(), prompt(), paid(4, model="m", time=MARCH + DAY), reply())
    [spent] = rows("cost")

    def split(way):
        return [(part["name"], part["cost"]["cost_usd"]) for part in spent[way]]

    assert split("days") == [("2026-03-03", 1), ("2026-03-02", 4), ("2026-03-01", 7), (None, None)]
    assert split("projects") == [("shop", 7), ("blog", 5)]
    assert dict(split("models")) == {"m": 6, None: 6}
    assert [each["cost"]["cost_usd"] for each in spent["sessions"]] == [6, 5, 1, None]
    assert spent["lost"]["cache_misses"]["cost_usd"] is None
    assert "4 sessions · 2026-03-01 to 2026-03-03 · at least $12.00" in cli("cost").stdout


def test_cost_keeps_to_the_project_that_the_user_is_in(cli, three, tmp_path, monkeypatch):
    (tmp_path / "blog").mkdir()
    monkeypatch.chdir(tmp_path / "blog")
    here = cli("cost")
    assert "Only the project blog" in here.stderr
    assert here.stdout.startswith("1 session ")
    assert cli("cost", "--all").stdout.startswith("3 sessions")


def test_misses_and_large_results_are_priced_as_they_were_billed(add, rows):
    look = shell("ls", "a")
    run_id = add(
        *(sent(40_000, written=40_000), read("log.txt", 10_000)),
        *(sent(50_000, 40_000, 10_000), look, sent(50_000, 50_000), look),
        *(sent(50_000, written=50_000, time=MARCH + 3600), reply()),
    )
    miss, carry = rows("cost")[0]["savings"]
    assert (miss["cause"], miss["run_id"], miss["step"]) == ("pause", run_id, 5)
    assert miss["cost"]["cost_usd"] == pytest.approx(0.05 * (3.75 - 0.3))
    assert (carry["cause"], carry["step"]) == ("log.txt", 2)
    assert carry["cost"]["cost_usd"] == pytest.approx(0.01 * (3.75 + 0.3 + 0.3))


def test_results_that_seem_to_cost_more_than_their_session_lose_no_more_than_it(add, rows):
    add(sent(100), read("log.txt", 100_000), sent(200), shell("ls"), sent(300), reply())
    [spent] = rows("cost")
    losses = spent["lost"]["large_results"], spent["savings"][0]["cost"]
    assert [each["cost_usd"] for each in losses] == [spent["total"]["cost"]["cost_usd"]] * 2


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ("--since 2026-03-02", 6),
        ("--until 2026-03-01", 1),
        ("--since 2026-03-02T00:01", 4),  # within a quarter of an hour
        ("--since 2026-03-02 --until 2026-03-02T00:01", 2),
    ],
)
@pytest.mark.parametrize("has_earlier_import", [False, True])
def test_cost_counts_the_requests_in_the_window(add, rows, window, expected, has_earlier_import):
    events = [
        each
        for usd, at in [(1, MARCH), (2, MARCH + DAY), (4, MARCH + DAY + 120)]
        for each in (paid(usd, time=at), shell(f"ls {usd}", time=at))
    ]
    add(*events, session="s")
    if has_earlier_import:
        add(*events[:2], session="s")
    [spent] = rows("cost", *window.split())
    for parts in [spent["total"]], spent["days"], spent["models"], spent["sessions"]:
        assert [each["cost"]["cost_usd"] for each in parts] == [expected]


def test_a_long_context_costs_what_is_past_the_limit(add, rows):
    add(sent(90_000), shell("ls"), sent(150_000, 150_000), shell("ls"), sent(120_000), reply())
    lost = rows("cost")[0]["lost"]["long_contexts"]["cost_usd"]
    assert lost == pytest.approx(0.05 * 0.3 + 0.02 * 3)


COMMIT = shell("git commit -am vat", "[main 1a2b3c4] vat")
OTHER_TASK = "Add a dark theme to our landing page"


@pytest.mark.parametrize(
    ("between", "asked", "last", "is_change"),
    [
        ([COMMIT], OTHER_TASK, "theme.css", True),
        ([], OTHER_TASK, "theme.css", False),
        ([COMMIT], OTHER_TASK, "vat.py", False),
        ([COMMIT], "No, that is wrong: totals are still broken", "theme.css", False),
        ([COMMIT], "go ahead", "theme.css", False),
    ],
)
def test_a_fresh_session_saves_only_at_a_change_of_task(add, rows, between, asked, last, is_change):
    add(
        *(sent(10_000), write("vat.py"), *between, reply()),
        *(prompt(asked), sent(80_000, 80_000), read("page.html"), write("theme.css"), reply()),
        *(prompt("More."), sent(90_000, 90_000), write(last), reply()),
    )
    [spent] = rows("cost")
    saved = 0.08 * 0.3 - 0.01 * 3 + 0.07 * 0.3  # the fresh session pays for its opening again
    assert spent["lost"]["earlier_tasks"]["cost_usd"] == pytest.approx(saved * is_change)
    assert [each["step"] for each in spent["savings"]] == [5] * is_change


def test_large_files_are_named_by_project_and_incidents_get_no_advice(cli, add, rows):
    for project in ("shop", "shop", "blog"):
        add(sent(100), read("src/big.py", 9000), sent(9100), *CAUGHT, paid(9), project=project)
    [spent] = rows("cost")
    named = [(each["cause"], each["project"], each["sessions"]) for each in spent["large"]]
    assert named == [("src/big.py", "shop", 2), ("src/big.py", "blog", 1)]
    assert {each["source"] for each in spent["savings"]} == {"large_results"}
    assert "src/big.py · shop" in cli("cost").stdout


def test_projects_of_one_name_are_told_apart(cli, rows, tmp_path):
    for number, parent in enumerate(["a/work", "b/work", "play"]):
        said = claude_line(user("Add VAT."), cwd=f"/srv/{parent}/shop", sessionId=str(number))
        (path := tmp_path / f"{number}.jsonl").write_text(json.dumps(said))
        cli("import", path)
    labels = {"a/work/shop", "b/work/shop", "play/shop"}
    assert {each["name"] for each in rows("cost")[0]["projects"]} == labels
    assert {each["name"] for each in rows("triage", "--by", "project")} == labels
    assert [len(rows("list", "--project", name)) for name in ("play/shop", "shop")] == [1, 3]


def sessions_of(add, model, count, troubled, usd=1, day=0):
    """Of six turns each, of which the last goes wrong in the `troubled` ones."""
    for number in range(count):
        turns = [[paid(usd, model=model), reply("Hello."), prompt("Next.")]] * 5
        last = FALSE_CLAIM if number < troubled else [reply("Hello.")]
        add(*chain(*turns), paid(usd, model=model), *last, title=model, day=day)


def test_rates_come_with_intervals_and_only_a_clear_difference_is_named(cli, add, rows):
    sessions_of(add, "old", 6, troubled=3)
    sessions_of(add, "new", 5, troubled=1, usd=3, day=1)
    sessions_of(add, "rare", 1, troubled=1, usd=2)
    old, new, rare = rows("triage", "--by", "model")
    assert [old[key] for key in ("name", "sessions", "turns", "incidents")] == ["old", 6, 36, 3]
    rate = old["incidents_per_100_turns"]
    assert 0 < rate["low"] < rate["value"] == pytest.approx(100 * 3 / 36)
    assert rate["high"] > new["incidents_per_100_turns"]["value"]
    assert not rate["differs"]
    assert [each["cost_per_turn"]["differs"] for each in (old, new, rare)] == [
        "lower",
        "higher",
        None,
    ]
    assert [each["too_small"] for each in (old, new, rare)] == [False, False, True]
    screen = " ".join(cli("triage", "--by", "model").stdout.split())
    assert "rare 1 6 16.7 0.0 $2.00 too small to tell" in screen
    assert "Incidents, risks: the sample is too small" in screen
    weeks = [(each["name"], each["turns"]) for each in rows("triage", "--by", "week")]
    assert weeks == [("2026-03-02", 30), ("2026-02-23", 42)]


def test_overlapping_repairs_are_counted_once():
    run = run_of(prompt(), *[paid(1), shell("ls")] * 6)

    def incident(kind, step, cost):
        cited = (Citation.of(run.steps[step - 1], None),)
        told = {"title": "", "statement": "", "confidence": Confidence.HIGH}
        return Incident(turn=1, kind=kind, evidence=cited, cost_usd=cost, **told)

    spans = incident("a", 2, 3), incident("b", 3, 1), incident("c", 4, 3), incident("d", 7, None)
    found = Reading(run, replace(diagnose(run), incidents=spans)).repair_costs
    assert [cost.cost_usd for cost in found.values()] == [3, 0, 2, None]


def test_the_overview_counts_the_named_runs_and_picks_the_troubled(workbench, three, add):
    add(paid(50), *FALSE_CLAIM)
    with workbench.history() as history:
        told = overview(history.sessions(Filter(three)))
    assert [run["run_id"] for run in told.as_json()["worth_opening"]] == [three[0]]
    screen = render_overview(told, "rundebug").plain(80)
    assert screen.startswith("3 sessions · 4 turns · 2 incidents · at least $6.00")
    assert screen.endswith(f"rundebug explain {three[0]}")
