"""`blame`, on real repositories."""

import os
import secrets
import shutil
import sqlite3

import pytest

from support.histories import agent, bash, person, rows, tool
from support.projects import snapshot
from support.repositories import HOUR, Repo, passing

OLD = "import decimal\n\ndef net(lines):\n    return sum(line.price for line in lines)\n"
NEW = """\
def with_vat(amount, country):
    rate = RATES.get(country, DEFAULT_RATE)
    if rate is None:
        return amount
    return round_half_up(amount * (1 + rate), places=2)
"""
LAST = "    return sum(line.price for line in lines)\n"


@pytest.fixture
def repo(home, tmp_path, monkeypatch):
    repo = Repo(home, tmp_path / "shop")
    repo.commit({"src/vat.py": OLD})
    monkeypatch.chdir(repo.root)
    return repo


def add_vat(repo):
    return repo.edit("src/vat.py", LAST, f"{LAST}\n{NEW}")


@pytest.fixture
def marks(cli):
    """A character for each line: the number of its turn, or a dot."""

    def of(*words):
        return "".join(
            str(row["turn"] or ".") * (row["last_line"] - row["first_line"] + 1)
            for row in rows(cli("blame", "--json", "--", *words))
        )

    return of


def test_a_range_has_its_turn_model_and_check(repo, cli):
    repo.task(add_vat(repo), passing())
    old, new = rows(cli("blame", "src/vat.py", "--json"))
    assert (old["first_line"], old["last_line"]) == (1, 5)
    assert {old[key] for key in old.keys() - {"path", "first_line", "last_line"}} == {None}
    assert old.keys() == new.keys()
    assert (new["path"], new["first_line"], new["last_line"]) == ("src/vat.py", 6, 10)
    assert (new["turn"], new["step"], new["model"]) == (1, 2, "claude-sonnet-4-5")
    assert new["check"] == {"step": 3, "ok": True, "command": "pytest -q", "kind": "test"}
    screen = cli("blame", "src/vat.py").stdout
    assert "Tests ran after and passed, at step 3: pytest -q" in screen
    assert "lines 1-5  not from a stored session" in screen


def test_it_works_after_the_harness_has_deleted_the_session(repo, cli, marks):
    session = repo.task(add_vat(repo))
    cli("scan")
    session.unlink()
    assert marks("src/vat.py") == ".....11111"


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (bash("cd web && npm test", "Tests: 3 passed, 3 total"), "Done."),
        (bash("python -m py_compile src/vat.py", ""), "All tests pass."),
    ],
)
def test_a_check_of_something_else_is_none(repo, cli, work, said):
    repo.task(add_vat(repo), work, said=said)
    assert rows(cli("blame", "src/vat.py:6", "--json"))[0]["check"] is None
    assert "that can have covered it ran after" in cli("blame", "src/vat.py:6").stdout


def test_a_linter_that_was_given_another_folder_is_none(repo, cli):
    other = repo.write("tools/release.py", "VERSION = next_version()\n")
    repo.task(add_vat(repo), other, bash("ruff check tools", "All checks passed!"))
    found = rows(cli("blame", "src/vat.py:6", "tools/release.py", "--json"))
    assert [bool(each["check"]) for each in found] == [False, True]


def test_a_rename_that_is_not_yet_committed_is_followed(repo, marks):
    repo.task(repo.edit("src/vat.py", LAST, "    return sum(line.net for line in lines)\n"))
    repo.commit()
    (repo.root / "src/vat.py").rename(repo.root / "src/tax.py")
    assert marks("src/tax.py") == "...1"


def test_a_check_before_the_edit_is_none(repo, cli):
    repo.task(passing(), add_vat(repo))
    assert rows(cli("blame", "src/vat.py:6", "--json"))[0]["check"] is None


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("    ", "\t", ".....11111"),
        ("\n", "\r\n", ".....11111"),
        (
            "get(country, DEFAULT_RATE)",
            "get(\n    country,\n    DEFAULT_RATE,\n)",
            "....." + "1" * 8,
        ),
        ("None:\n        return amount", "None: return amount", ".....1111"),
        ("DEFAULT_RATE", "rate_of(country)", ".....1.111"),
    ],
    ids=["tabs", "crlf", "split", "joined", "by hand"],
)
def test_a_formatter_is_no_writer_and_a_person_is(repo, marks, old, new, expected):
    repo.task(add_vat(repo))
    repo.commit()
    repo.commit({"src/vat.py": repo.read("src/vat.py").replace(old, new)})
    assert marks("src/vat.py") == expected


def test_lines_survive_a_squash_and_a_rename(repo, marks):
    repo.switch("vat", "-c")
    repo.task(repo.edit("src/vat.py", "import decimal", "import decimal\nRATE = 21"))
    repo.commit()
    repo.switch("main")
    repo.git("merge", "--squash", "vat")
    repo.commit()
    repo.git("mv", "src/vat.py", "src/tax.py")
    repo.commit()
    assert marks("src/tax.py") == ".1..."


def test_a_block_that_was_moved_to_another_file_keeps_its_turn(repo, cli, marks):
    repo.task(add_vat(repo))
    repo.commit({"src/vat.py": OLD, "src/rates.py": f"RATES = load_rates()\n{NEW}"})
    assert marks("src/rates.py") == ".11111"
    assert "In        src/vat.py" in cli("blame", "src/rates.py").stdout


def test_one_line_like_another_files_is_not_claimed(repo, marks):
    repo.task(add_vat(repo))
    repo.commit({"src/cart.py": "rate = RATES.get(country, DEFAULT_RATE)\n"})
    assert marks("src/cart.py") == "."


def test_a_whole_file_write_claims_only_its_new_lines(repo, marks):
    first = [
        person("Name the default rate."),
        repo.edit("src/vat.py", "import", "RATE = 21\nimport"),
    ]
    repo.session(*first, agent("Done."))
    again = repo.write("src/vat.py", repo.read("src/vat.py") + NEW)
    repo.session(person("Hello"), agent("Hello."), person("Add VAT."), again, agent("Done."))
    assert marks("src/vat.py") == "1....22222"


def test_an_edit_after_the_lines_commit_claims_nothing(repo, marks):
    work = add_vat(repo)
    repo.commit()
    repo.task(work)
    assert marks("src/vat.py") == "." * 10


@pytest.mark.parametrize(
    "result", ["String to replace not found", "The user doesn't want to proceed"]
)
def test_an_edit_that_did_not_apply_claims_nothing(repo, marks, result):
    given = {"file_path": str(repo.root / "src/vat.py"), "old_string": LAST, "new_string": NEW}
    repo.task(tool("Edit", given, result, failed=True))
    repo.save("src/vat.py", OLD + NEW)
    assert marks("src/vat.py") == "." * 9


def test_each_copy_of_a_line_goes_to_the_edit_around_it(repo, marks):
    def function(name):
        return f"def {name}_total(cart):\n    cart.reload_prices()\n    return cart.{name}_sum\n"

    one = [person("Add the net total."), repo.write("cart.py", function("net")), agent("Done.")]
    more = repo.edit("cart.py", "def net", function("gross") + "def net")
    repo.session(*one, person("Add the gross total."), more, agent("Done."))
    repo.save("cart.py", repo.read("cart.py") + function("own"))
    assert marks("cart.py") == "222111..."


def test_a_line_with_a_secret_goes_with_its_block(repo, marks):
    lines = NEW.splitlines(keepends=True)
    lines.insert(2, f'    api_key = "{secrets.token_hex(20)}"\n')
    repo.task(repo.write("keys.py", "".join(lines)))
    assert marks("keys.py") == "1" * 6


def test_lines_that_a_script_writes_are_found(repo, marks):
    script = f"python3 - <<'E'\nopen('src/vat.py', 'a').write('''{NEW}''')\nE"
    repo.save("src/vat.py", OLD + NEW)
    repo.task(bash(script, ""))
    assert marks("src/vat.py") == "....11111"


def test_a_story_has_each_turn_with_the_request_behind_a_yes(repo, cli):
    repo.task(add_vat(repo), asked="Add VAT to the invoices.")
    repo.commit()
    repo.session(
        person("The totals are a cent off in Belgium. Why?"),
        agent("They are rounded too early. Shall I change that?"),
        person("yes"),
        repo.edit("src/vat.py", NEW, NEW.replace("places=2", "places=4")),
        agent("It now keeps four places."),
    )
    now, earlier = cli("blame", "src/vat.py:10").stdout.split("Earlier form")
    assert '"yes" after turn 1: "The totals are a cent off' in now
    assert "It now keeps four places." in now
    assert "rundebug timeline" in now
    assert "Add VAT to the invoices." in earlier


def test_a_story_goes_on_behind_a_change_by_hand(repo, cli):
    repo.task(add_vat(repo))
    repo.commit()
    repo.save("src/vat.py", repo.read("src/vat.py").replace("places=2", "places=3"))
    screen = cli("blame", "src/vat.py:10").stdout
    assert screen.startswith("src/vat.py:10 is not from a stored session")
    assert "Add VAT to the invoices." in screen


def test_a_fix_names_the_turn_whose_lines_it_replaced(repo, cli):
    repo.task(add_vat(repo), said="Done. VAT is now added.")
    repo.commit()
    fix = repo.commit({"src/vat.py": repo.read("src/vat.py").replace("places=2", "places=3")})
    repo.commit({"src/vat.py": ""})
    [row] = rows(cli("blame", "--fix", fix, "--json"))
    assert (row["first_line"], row["last_line"], row["turn"]) == (10, 10, 1)
    screen = " ".join(cli("blame", "--fix", "HEAD~").stdout.split())
    assert f"turn 1 of run {row['run_id']}, which said done and ran no check of them" in screen


def test_a_check_after_a_line_was_replaced_is_not_its_check(repo, cli):
    first = [person("Add VAT."), add_vat(repo), agent("Done.")]
    repo.now += HOUR
    repo.commit()
    repo.now -= 2 * HOUR
    mend = repo.edit("src/vat.py", NEW, NEW.replace("places=2", "places=4"))
    repo.session(*first, person("Keep four places."), mend, passing(), agent("Done."))
    repo.now += HOUR
    [row] = rows(cli("blame", "--fix", repo.commit(), "--json"))
    assert (row["turn"], row["check"]) == (1, None)
    now, earlier = cli("blame", "src/vat.py:10").stdout.split("Earlier form")
    assert ("Tests ran after" in now, "No check" in earlier) == (True, True)


def test_it_works_from_a_subfolder_and_for_a_session_in_one(repo, marks, monkeypatch):
    repo.task(repo.edit("src/vat.py", "import decimal", "RATE = 21"), folder="src")
    monkeypatch.chdir("src")
    assert marks("vat.py:1-2") == "1."


def test_a_worktree_and_its_main_checkout_share_their_sessions(repo, marks, home, monkeypatch):
    repo.git("worktree", "add", "../shop-vat")
    other = Repo(home, repo.root.with_name("shop-vat"), git=False)
    other.now = repo.now
    other.task(other.edit("src/vat.py", "import decimal", "RATE = 21"))
    repo.save("src/vat.py", other.read("src/vat.py"))
    assert marks("src/vat.py") == "1..."
    monkeypatch.chdir(other.root)
    assert marks("src/vat.py") == "1..."


def test_it_works_in_a_shallow_clone(repo, marks, cli):
    repo.task(add_vat(repo))
    repo.commit()
    (repo.root / ".git/shallow").write_text(repo.git("rev-parse", "HEAD") + "\n")
    assert marks("src/vat.py") == ".....11111"
    assert "has no parent in this clone" in cli("blame", "--fix", "HEAD").stderr


@pytest.mark.parametrize("lacking", ["repository", "program"])
def test_it_works_without_git(repo, marks, monkeypatch, lacking):
    repo.task(add_vat(repo))
    if lacking == "program":
        monkeypatch.setenv("PATH", "")
    else:
        shutil.rmtree(repo.root / ".git")
    monkeypatch.chdir("src")
    assert marks("vat.py") == ".....11111"


def test_git_runs_nothing_of_the_repositorys_and_writes_nothing(repo, cli, tmp_path):
    repo.task(add_vat(repo))
    repo.commit({".gitattributes": "*.py diff=own\n*.bin filter=own\n", "a.bin": "one\n"})
    repo.commit({"a.bin": "two\n", "src/vat.py": OLD})
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o700)
    settings = "filter.own.clean filter.own.smudge diff.own.textconv diff.own.command diff.external"
    for name in f"{settings} core.fsmonitor core.pager pager.blame".split():
        repo.git("config", name, program)
    repo.git("config", "blame.ignoreRevsFile", "missing")
    repo.git("config", "--global", "trace2.eventTarget", tmp_path / "ran")
    os.utime(repo.root / "a.bin", (1, 1))
    before = snapshot(repo.root)
    assert cli("blame", "src/vat.py:1").stderr == ""
    assert "stores a.bin through a filter" in cli("blame", "a.bin").stderr
    assert "stores a.bin through a filter" in cli("blame", "--fix", "HEAD").stderr
    assert snapshot(repo.root) == before
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["--output=x", 'a "b" é.py', ":(top)a.py", "a:12"])
def test_a_path_is_never_an_option_or_a_pattern(repo, marks, name):
    work = repo.write(name, NEW)
    repo.commit()
    repo.task(work, repo.edit(name, "places=2", "places=3"))
    assert marks(name) == "....1"


def test_a_ref_is_never_an_option(repo, cli):
    result = cli("blame", "--fix=--output=x")
    assert (result.exit_code, result.stderr) == (2, "Error: There is no commit --output=x.\n")


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("gone.py", "There is no file gone.py."),
        ("src", "src is a folder."),
        ("a.png", "a.png is a binary file"),
        ("huge.txt", "huge.txt is too large"),
        ("src/vat.py:9", "src/vat.py has 4 lines, and no line 9."),
        ("../other.py", "is outside this project"),
    ],
)
def test_a_file_that_cannot_be_blamed_gets_one_line_and_the_others_go_on(repo, cli, place, message):
    repo.save("a.png", "\0")
    repo.save("huge.txt", "x\n" * 30_000)
    repo.task(passing())
    result = cli("blame", place, "src/vat.py")
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert "src/vat.py · 4 lines, not from a stored session" in result.stdout


def test_it_says_how_many_runs_it_could_not_search(repo, cli, workbench):
    session = repo.task(add_vat(repo))
    cli("scan")
    session.unlink()
    with sqlite3.connect(workbench.store.path) as db:
        db.execute("delete from changes")
        db.execute("update headers set record = json_set(record, '$.facts_version', 2)")
    assert "1 run could not be searched" in cli("blame", "src/vat.py").stderr


def test_list_names_every_session_that_changed_a_file(repo, cli, monkeypatch):
    repo.task(add_vat(repo), asked="Add VAT to the invoices.")
    repo.task(bash("rm vat.py"), asked="Remove the VAT module.", folder="src")
    repo.task(repo.write("docs/src/vat.py", "x"), asked="Document the VAT module.")
    repo.task(bash("cat src/vat.py"), asked="Explain the VAT module.")
    cli("scan")

    def titles(path):
        return sorted(
            row["title"].split()[0] for row in rows(cli("list", "--touching", path, "--json"))
        )

    assert titles("src/vat.py") == titles("./src/") == ["Add", "Remove"]
    assert titles("vat.py") == ["Add", "Document", "Remove"]
    monkeypatch.chdir("src")
    assert titles("vat.py") == ["Add", "Remove"]


def test_list_finds_a_deleted_file_by_its_full_path(repo, cli):
    repo.task(add_vat(repo))
    cli("scan")
    (repo.root / "src/vat.py").unlink()
    assert len(rows(cli("list", "--json", "--touching", repo.root / "src/vat.py"))) == 1
