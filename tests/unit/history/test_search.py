"""`search`: what it finds, and that text which left the store has left its index too."""

import json
from contextlib import nullcontext
from itertools import count

import pytest
from rich.console import Console

from rundebug.core.history.queries import EVERYTHING
from rundebug.core.history.search import search
from rundebug.core.render.terminal.history import render_hits
from support import homes
from support.harnesses import claude_line, says, user
from support.runs import call, prompt, reply, shell, write_trace
from support.stored import files_in, tamper


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "shop/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture
def add(workbench, tmp_path):
    numbers = count()

    def add(*events, keep="excerpts"):
        path = write_trace(tmp_path / f"{next(numbers)}.jsonl", *events)
        return workbench.import_file(path, keep=keep)[0].run_id

    return add


@pytest.fixture
def session(home, project):
    """A session that a scan finds, with a turn for each prompt."""

    def write(name, *prompts, folder=project):
        shared = {"sessionId": name, "cwd": str(folder)}
        records = [
            claude_line(message, timestamp=homes.iso(at), uuid=f"{name}-{at}-{role}", **shared)
            for at, text in enumerate(prompts)
            for role, message in enumerate([user(text), says("Noted.", id=f"{name}{at}")])
        ]
        return homes.write(homes.claude_path(home, folder, name), records, len(prompts))

    return write


@pytest.fixture
def found(cli):
    def found(*words):
        done = cli("search", "--json", *words)
        assert done.exit_code == 0, done.stderr
        return list(map(json.loads, done.stdout.splitlines()))

    return found


def ids(rows):
    return [row["run_id"] for row in rows]


def is_on_disk(workbench, word):
    """The index has words in lower case, and without the start that their neighbour shares."""
    return any(word[3:].encode() in data.lower() for data in files_in(workbench.home).values())


EVERY_KIND = [
    prompt("Why is the rate **limit** hit in C++? 数据库连接错误。テストを実行して"),
    call("read_file", {"path": "src/billing/vat_rules.py"}),
    shell("git push --force-with-lease && echo => 🦀ok", "fatal: Zeitüberschreitung", 1),
    reply("GitHub calls getUserName in parseHTTPHeader, NEAR(the AND gate). Generate it. Good."),
]


@pytest.mark.parametrize(
    ("typed", "step", "marked"),
    [
        ("RATE", 1, "rate"),
        ("limit?", 1, "limit"),
        ('"rate limit"', 1, "rate **limit"),
        ("c++", 1, "C++"),
        ("错误", 1, "错误"),
        ("库", 1, "库"),
        ("テスト", 1, "テスト"),
        ("billing\\vat_rul", 2, "billing/vat_rul"),
        ("vat", 2, "vat"),
        ("rules.py", 2, "rules.py"),
        ("--force", 3, "--force"),
        ("=>", 3, "=>"),
        ("🦀", 3, "🦀"),
        ("ok", 3, "ok"),
        ("ZEITÜBERSCHREITUNG", 3, "Zeitüberschreitung"),
        ("github", 4, "GitHub"),
        ("getUserName()", 4, "getUserName"),
        ("username", 4, "UserName"),
        ("http", 4, "HTTP"),
        ("NEAR(the", 4, "NEAR(the"),
        ("AND", 4, "AND"),
    ],
)
def test_it_finds_and_marks(add, found, typed, step, marked):
    add(*EVERY_KIND)
    [row] = found(typed)
    [match] = row["matches"]
    [(start, end)] = match["highlights"]
    assert (match["turn"], match["step"], match["snippet"][start:end]) == (1, step, marked)


def test_it_finds_nothing_else_and_takes_no_syntax(add, found):
    add(*EVERY_KIND, reply("Write to ilka@shop.test.example.com"))
    absent = [
        "go",
        '"limit rate"',
        '"limi"',
        "误错",
        "C#",
        "vat.rules",
        "rate OR zebra",
        "redacted",
    ]
    syntax = [
        "ra*",
        "asked:rate",
        "^rate",
        "-rate",
        "rate NOT",
        '"',
        "'; drop table runs",
        "%",
        "{",
    ]
    assert [typed for typed in [*absent, *syntax, "\udcff\0"] if found(typed)] == []


def test_no_word_is_refused(cli):
    assert cli("search", " ").exit_code == 2


def test_every_word_is_needed_and_the_phrase_ranks_first(add, found):
    together = add(prompt("Look at it."), reply("It is the rate limit."))
    apart = add(*(reply(f"The rate is {n}.") for n in range(5)), prompt(), reply("No limit."))
    add(prompt("Only the rate."))
    rows = found("rate", "limit")
    assert ids(rows) == [together, apart]
    assert [match["turn"] for match in rows[1]["matches"]] == [1, 1, 1, 2]


def test_pages_follow_one_another(add, workbench):
    for number in range(6):
        add(prompt(f"Use {'C++' if number % 3 else 'C'} for part {number}."))
    with workbench.history() as history:
        pages = [search(history, "C++", EVERYTHING, 3, skip) for skip in (0, 3)]
        assert list(map(len, pages)) == [3, 1]
        assert pages[0] + pages[1] == search(history, "C++", EVERYTHING)


@pytest.mark.parametrize("keep", ["excerpts", "full"])
def test_the_middle_of_a_long_message_is_found_if_it_is_kept(add, found, keep):
    add(prompt("word " * 1000 + "zebra " + "word " * 1000), keep=keep)
    assert len(found("zebra")) == (keep == "full")


def test_it_updates_this_project_and_keeps_to_it(cli, session, found, tmp_path):
    session("other", "A zebra elsewhere.", folder=tmp_path / "blog")
    cli("scan", "--all")
    path = session("own", "Hello there.", "A zebra here.")
    assert [row["project"] for row in found("zebra")] == ["shop"]
    cli("import", path, "--keep", "full")
    assert sorted(row["project"] for row in found("zebra", "--all")) == ["blog", "shop"]
    assert not found("zebra", "--verdict", "failed")


def test_a_later_hide_rule_covers_matches_and_snippets(cli, add, found):
    add(prompt("Ship Project Bluebird today.\nOwner: 青鸟\nThe project is late."))
    cli("config", "add", "redact.hide_literals", "project bluebird")
    cli("config", "add", "redact.hide_patterns", "(?m)^Owner: .*$")
    assert not any(map(found, ["bluebird", "blue", "ship bluebird", "青鸟"]))
    [match] = found("project")[0]["matches"]
    assert match["snippet"] == "Ship […] today. […] The project is late."


def test_delete_takes_the_words_off_the_disk(cli, workbench, session, found):
    session("kept", "A giraffe stays.")
    session("gone", "A quokkazebra goes.")
    [row] = found("quokkazebra")
    assert is_on_disk(workbench, "quokkazebra")
    assert cli("delete", row["run_id"]).exit_code == 0
    assert not is_on_disk(workbench, "quokkazebra")
    assert found("giraffe")


@pytest.mark.parametrize("keep", ["evidence", "metadata"])
def test_so_does_a_lower_scan_keep(cli, workbench, session, keep):
    session("one", "A quokkazebra goes.")
    cli("scan")
    assert is_on_disk(workbench, "quokkazebra")
    cli("config", "set", "scan.keep", keep)
    cli("scan")
    assert not is_on_disk(workbench, "quokkazebra")


@pytest.mark.parametrize("command", ["scan", "explain"])
def test_so_does_a_secret_that_is_learnt_later(cli, workbench, session, command):
    secret = "quokka" + "zebra77"
    session("one", f"Try {secret} there.")
    cli(command)
    assert is_on_disk(workbench, secret)
    session("one", f"Try {secret} there.", f"DB_PASSWORD={secret}")
    cli(command)
    assert not is_on_disk(workbench, secret)


def test_a_session_that_only_grew_costs_no_purge(session, found, monkeypatch):
    session("one", "Mend the totals of the invoice.")
    found("invoice")
    monkeypatch.setattr("rundebug.core.store.store.purge_index", pytest.fail)
    session("one", "Mend the totals of the invoice.", "Now the zebra.")
    assert found("invoice", "zebra")


@pytest.mark.parametrize(
    "change",
    [
        "update history_basis set version = 'older'",
        "update history_texts set asked = cast(x'ff' as text) || asked",
        "update history_texts set places = null",
        "update history_texts_fts_data set block = x'ffffffffffff' where id > 10",
        "drop table history_texts_fts",
    ],
)
@pytest.mark.parametrize("is_busy", [False, True])
def test_a_stale_or_damaged_index_costs_nothing(workbench, add, found, change, is_busy):
    add(prompt("A zebra."))
    before = found("zebra")
    tamper(workbench.store, change)
    with workbench.store.database.writing() if is_busy else nullcontext():
        assert found("zebra") == before


def test_a_narrow_screen_shows_the_word_and_how_to_open_it(workbench, add):
    run_id = add(prompt("Hello."), reply("很长的句子" * 30 + " [bold]zebra[/] " + "word " * 50))
    with workbench.history() as history:
        screen = render_hits(search(history, "zebra", EVERYTHING), 10, True, "rundebug")
    assert "[bold]zebra[/]" in screen.plain(60)
    assert f"rundebug timeline {run_id} --step 2" in screen.plain(60)
    segments = Console(width=60).render(screen)
    assert [each.text for each in segments if "yellow" in str(each.style)] == ["zebra"]
