"""Whatever several runs of a family hold counts once, and no loss exceeds what was spent."""

from itertools import count, permutations

import pytest

from rundebug.core.history.queries import Filter
from rundebug.core.model import Keep, Review, ReviewedIncident, SessionInfo
from rundebug.core.store import FromFile, FromScan, NewRecords, encode_step
from support import histories, homes
from support.histories import agent, bash, edit, needs_bundler, person, rows, task
from support.runs import event, prompt, reply, run_of, shell

VIEWS = ("cost", "triage", "lessons", "workflows")


def paid(usd, **fields):
    return event("usage", input_tokens=10, output_tokens=1, cost_usd=usd, **fields)


def turn(second, usd, *work):
    events = (prompt(), paid(usd), *work, reply("Here it is."))
    return [{"time": homes.START + second} | each for each in events]


OBSTACLE = (
    shell("rspec", "bash: rspec: command not found", 127),
    shell("bundle exec rspec", "3 examples, 0 failures"),
)
SHARED, ORIGINAL, FORK = turn(0, 1, *OBSTACLE), turn(10, 2), turn(20, 4)


@pytest.fixture
def add(workbench):
    numbers = count()

    def add(events, identity, family="f", scanned=False, keep="evidence"):
        run = run_of(*events, keep=keep)
        session = SessionInfo(identity, "key", "shop", family=family)
        records = [NewRecords(map(encode_step, run.steps), lambda: (run.header, session))]
        if scanned:
            return workbench.store.save(FromScan(identity, "stamp", 0, Keep.FULL), records)[0]
        return workbench.store.save(FromFile(str(next(numbers))), records)[0]

    return add


@pytest.fixture
def counted(workbench, cli):
    """Each session's turns and cost, by its run. The splits of `cost` must agree with them."""

    def counted():
        [spent] = rows(cli("cost", "--json"))
        found = {s["run_id"]: (s["turns"], s["cost"]["cost_usd"]) for s in spent["sessions"]}
        for split in ("days", "projects", "models"):
            assert sum(part["cost"]["cost_usd"] for part in spent[split]) == sum(
                cost for _, cost in found.values()
            )
        return found

    return counted


def superseded(workbench):
    return {run.run_id: run.superseded_by for run in workbench.summaries() if run.superseded_by}


def views(cli):
    return [rows(cli(view, "--json")) for view in VIEWS]


def review(workbench, run_id):
    step = next(step for step in workbench.load(run_id).steps if step.kind == "reply").number
    found = ReviewedIncident("misread", step, "Here it is.", "It answers another question.")
    workbench.store.add_to(workbench.load(run_id), Review("m", 1, step, (found,)))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_file_that_grew_counts_by_its_longest_run(workbench, add, counted, order):
    stages = SHARED, SHARED + ORIGINAL, SHARED + ORIGINAL + FORK
    ids = {stage: add(stages[stage], "s") for stage in order}
    assert counted() == {ids[2]: (3, 7)}
    assert superseded(workbench) == {ids[0]: ids[2], ids[1]: ids[2]}


def test_among_equal_imports_the_one_with_more_text_stands(workbench, add):
    bare, full, again = (add(SHARED, "s", keep=keep) for keep in ("metadata", "full", "evidence"))
    assert superseded(workbench) == {bare: full, again: full}


def test_what_only_a_superseded_run_holds_still_counts(workbench, add, counted):
    rewound, longer = add(SHARED + ORIGINAL, "s"), add(SHARED + FORK + turn(30, 8), "s")
    assert counted() == {longer: (4, 15)}
    assert superseded(workbench) == {rewound: longer}


@pytest.mark.parametrize("scanned", [False, True])
def test_forks_count_their_shared_turns_once(cli, workbench, add, counted, scanned):
    first = add(SHARED + ORIGINAL, "a", scanned=scanned)
    second = add(SHARED + FORK, "b", scanned=scanned)
    assert counted() == {first: (2, 3), second: (1, 4)}
    assert [run.totals.cost_usd for run in workbench.summaries([second])] == [5]
    assert rows(cli("triage", "--json")) == []
    assert workbench.seen_before(first) == workbench.seen_before(second) == []
    add(SHARED, "c", family="another")
    assert [each.sessions for each in workbench.seen_before(second)] == [2]


def test_a_shared_incident_counts_once(workbench, add):
    failed = turn(0, 1, shell("pytest", "1 failed in 0.1s", 1))
    failed[-1] |= reply("All tests pass.")
    for identity, own in (("a", ORIGINAL), ("b", FORK)):
        add([*failed, own[0] | prompt("No, the tests still fail."), *own[1:]], identity)
    with workbench.history() as history:
        assert [run.incident_count for run in history.runs()] == [1, 1]
        assert [run.incident_count for run in history.sessions(Filter())] == [0, 1]


@pytest.mark.parametrize("families", [("f", "g"), (None, None)])
def test_families_are_never_merged(add, counted, families):
    ids = [add(SHARED, family, family) for family in families]
    assert counted() == dict.fromkeys(ids, (1, 1))


def test_equal_requests_of_one_run_all_count(add, counted):
    first, second = add(SHARED * 2, "a"), add(SHARED * 3, "b")
    assert counted() == {first: (2, 2), second: (1, 1)}


@pytest.mark.parametrize(
    ("events", "identity"),
    [
        (SHARED + ORIGINAL, "original"),
        (SHARED + FORK, "fork"),
        (SHARED + ORIGINAL, None),  # an export
        (ORIGINAL, None),
        (SHARED + FORK, None),
    ],
)
def test_looking_at_a_file_changes_no_view(cli, workbench, add, events, identity):
    add(FORK, "fork", scanned=True)
    add(SHARED + ORIGINAL, "original", scanned=True)
    for other in "xy":
        add(SHARED, other, other)
    before = views(cli)
    looked_at = add(events, identity, keep="full")
    assert views(cli) == before
    assert list(superseded(workbench)) == [looked_at]


def test_looking_at_a_real_file_changes_no_view(cli, tmp_path):
    histories.store(tmp_path, *(needs_bundler() for _ in range(3)))
    before = views(cli)
    for words in (["explain"], ["timeline"]):
        assert cli(*words, min(tmp_path.glob("*.jsonl"))).exit_code == 0
    assert views(cli) == before


@pytest.mark.parametrize("is_parent_recorded", [False, True])
def test_a_forks_file_counts_once_beside_its_original(cli, home, is_parent_recorded):
    shared = homes.claude_turn("/app", "parent", 0)
    copy = [each | {"sessionId": "parent" if is_parent_recorded else "fork"} for each in shared]
    files = [
        homes.write(
            homes.claude_path(home, "/app", name), start + homes.claude_turn("/app", name, at)
        )
        for name, start, at in (("parent", shared, 1), ("fork", copy, 2))
    ]
    cli("scan", "--all")
    before = views(cli)
    total = before[0][0]["total"]
    assert (total["sessions"], total["input_tokens"]) == (2, 300)
    assert cli("explain", *files).exit_code == 0
    assert views(cli) == before


def test_a_review_counts_whichever_run_of_its_session_does(cli, workbench, add, counted):
    reviewed = add(SHARED, "s")
    review(workbench, reviewed)
    again = add(SHARED, "s", keep="metadata")
    assert superseded(workbench) == {again: reviewed}
    grown = add(SHARED + ORIGINAL, "s", scanned=True)
    assert superseded(workbench) == {again: grown, reviewed: grown}
    assert counted() == {grown: (2, 3)}
    assert rows(cli("cost", "--json"))[0]["sessions"][0]["incidents"] == 1


def test_a_review_of_an_export_counts_for_its_session(cli, workbench, add, counted):
    original, export = add(SHARED + ORIGINAL, "s"), add(SHARED, None)
    review(workbench, export)
    assert (superseded(workbench), counted()) == ({}, {original: (2, 3)})
    assert rows(cli("cost", "--json"))[0]["sessions"][0]["incidents"] == 1


def test_a_running_total_is_not_added_to_its_later_self(workbench, add, counted):
    early = add([*SHARED, *ORIGINAL[:1], paid(2, total=True), reply()], "s")
    late = add([*SHARED, *FORK, *turn(30, 1), paid(9, total=True)], "s")
    review(workbench, early)
    assert counted()[late][1] == 9


def test_no_loss_exceeds_what_was_spent(cli, tmp_path):
    again = [person("it still does not work"), edit(), agent("You're right. It is fixed now.")]
    mended = [person("it still does not work"), edit(), bash("pytest", "3 passed"), agent("Fixed.")]
    histories.store(tmp_path, *(task(edit()) + again * 4 + mended for _ in range(2)))
    [spent], groups = rows(cli("cost", "--json")), rows(cli("triage", "--json"))
    lost = sum(group["cost"]["cost_usd"] for group in groups if group["source"] == "incident")
    assert 0 < lost == pytest.approx(spent["lost"]["incidents"]["cost_usd"])
    assert lost < spent["total"]["cost"]["cost_usd"]
    assert sum(group["calls"] for group in groups) <= 2 * 7
