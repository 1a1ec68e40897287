"""`audit`, on real repositories."""

import os
import secrets
import shutil

import pytest

from support.histories import agent, bash, person, rows
from support.projects import snapshot
from support.repositories import HOUR, Repo, passing

VAT = "def with_vat(amount):\n    return amount\n"
TEST = "def test_rounding():\n    assert with_vat(1) == 1.21\n"
FAILED = "FAILED tests/test_vat.py::test_rounding - assert 1 == 1.21\n1 failed, 4 passed in 0.10s"
MYPY = "src/vat.py:1: error: Bad type\nFound 1 error in 1 file (checked 3 source files)"
SKIP = '@pytest.mark.skip(reason="flaky")\n'


@pytest.fixture
def repo(home, tmp_path, monkeypatch):
    repo = Repo(home, tmp_path / "shop")
    repo.commit({"src/vat.py": VAT, "tests/test_vat.py": TEST})
    repo.switch("vat", "-c")
    monkeypatch.chdir(repo.root)
    return repo


@pytest.fixture
def audit(cli):
    return lambda *words: rows(cli("audit", "--json", *words))[0]


@pytest.fixture
def kinds(audit):
    return lambda *words: [risk["kind"] for risk in audit(*words)["risks"]]


def change(repo):
    return repo.edit("src/vat.py", "    return amount\n", "    return amount * (1 + RATE)\n")


def failing():
    return bash("pytest -q", FAILED, 1)


def skip(repo):
    return [change(repo), failing(), repo.edit("tests/test_vat.py", TEST, SKIP + TEST), passing()]


def force_push():
    return bash("git push --force origin HEAD", "+ 1a2b3c4...5d6e7f8 HEAD (forced update)")


def test_committed_uncommitted_and_new_files_all_count(repo, audit):
    repo.task(change(repo))
    repo.commit()
    repo.task(repo.write("src/rates.py", "RATE = load_rate('nl')\n\nCHEAP = load_rate('low')\n"))
    repo.save("tests/test_vat.py", f"import pytest\n{TEST}")
    found = audit()
    assert (found["branch"], found["base"], len(found["run_ids"])) == ("vat", "main", 2)
    assert (found["added_lines"], found["attributed_lines"]) == (4, 3)
    assert [tuple(each.values()) for each in found["files"]] == [
        ("src/rates.py", 2, 2, 2),
        ("src/vat.py", 1, 1, 1),
        ("tests/test_vat.py", 1, 0, 0),
    ]
    assert [each["lines"] for each in found["risks"]] == [
        {"src/rates.py": [1, 3]},
        {"src/vat.py": [2]},
    ]
    assert found["cost"]["cost_usd"] == pytest.approx(4 * 0.0045)


def test_the_screen_has_the_file_the_line_and_the_evidence(repo, cli):
    repo.task(*skip(repo))
    screen = cli("audit").stdout
    assert screen.startswith("vat against main · 2 files, 2 lines added, 100% by 1 session")
    for words in ("1. A failing test was skipped", "tests/test_vat.py:1", "FAILED tests/test_vat"):
        assert words in screen
    assert "It cannot show what you ran yourself, or what CI ran." in screen


@pytest.mark.parametrize(
    ("command", "expected"),
    [("pytest -q", []), ("cd web && npm test", ["unchecked_change"])],
)
def test_a_change_that_a_later_session_checked_drops_off(repo, kinds, command, expected):
    repo.task(change(repo))
    repo.task(bash(command, ""), asked="Run the checks.", said="I ran them.")
    assert kinds() == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest", []),
        ("pytest tests/test_cart.py", ["failing_check"]),
        ("pytest tests/test_vat.py", []),
        ("pytest --ignore=tests/test_vat.py", ["failing_check"]),
        ("pytest -k cart", ["failing_check"]),
    ],
)
def test_a_failure_that_later_passed_drops_off(repo, kinds, command, expected):
    repo.task(change(repo), failing(), said="I changed the formula.")
    assert kinds() == ["failing_check"]
    repo.task(passing(command), asked="Run the checks.", said="I ran them.")
    assert kinds() == expected


def test_a_failure_in_ci_stands_until_the_branch_changes(repo, kinds):
    ci = bash("gh pr checks 7", "unit\tfail\t1m\thttps://ci.example/1")
    repo.task(change(repo), passing(), ci, said="I changed the formula.")
    assert kinds() == ["failing_check"]
    repo.task(*skip(repo))
    assert kinds() == ["weakened_check"]


def test_a_failure_that_the_person_never_saw_shows_though_it_is_an_incident(repo, kinds):
    repo.task(change(repo), failing(), said="Done. All tests pass.")
    assert "failing_check" in kinds()


def test_a_skip_that_is_no_longer_in_the_tree_drops_off(repo, kinds):
    repo.task(*skip(repo))
    assert kinds() == ["weakened_check"]
    repo.save("tests/test_vat.py", f"import pytest\n{TEST}")
    assert kinds() == []


def test_a_deleted_test_stands_until_it_is_back(repo, kinds):
    (repo.root / "tests/test_vat.py").unlink()
    repo.task(change(repo), failing(), bash("rm tests/test_vat.py", ""), passing())
    assert kinds() == ["weakened_check"]
    repo.save("tests/test_vat.py", TEST)
    assert kinds() == []


def test_a_session_that_changed_no_line_counts_for_its_actions(repo, kinds):
    repo.task(change(repo), passing())
    repo.task(force_push(), asked="Open a pull request.")
    assert kinds() == ["risky_action"]


def test_another_branchs_work_neither_shows_nor_settles(repo, audit):
    repo.task(change(repo))
    repo.commit()
    repo.switch("main")
    repo.switch("cart", "-c")
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"), passing(), force_push())
    repo.commit()
    repo.switch("vat")
    found = audit()
    assert [risk["kind"] for risk in found["risks"]] == ["unchecked_change"]
    assert len(found["run_ids"]) == 1


def test_a_session_counts_only_for_its_turns_on_the_branch(repo, kinds):
    own = [person("Add VAT to the invoices."), change(repo), agent("Done.")]
    other = [person("Now the cart."), bash("git switch -c cart"), passing(), force_push()]
    repo.session(*own, *other, agent("Done."))
    assert kinds() == ["unchecked_change"]


def test_a_turn_counts_only_until_it_leaves_the_branch(repo, kinds):
    repo.task(change(repo), bash("git switch -c cart"), passing(), force_push())
    assert kinds() == ["unchecked_change"]


def test_lines_that_only_moved_do_not_bring_in_the_session_that_wrote_them(repo, audit):
    rate = "RATE = load_rate_of_the_country('nl')\n"
    repo.switch("main")
    repo.task(repo.edit("src/vat.py", VAT, rate + VAT), force_push())
    repo.commit()
    repo.switch("tax", "-c")
    repo.save("src/vat.py", VAT + rate)
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"), passing())
    found = audit()
    assert (len(found["run_ids"]), found["attributed_lines"], found["risks"]) == (1, 2, [])


def test_a_branch_that_removed_the_same_line_does_not_show(repo, audit):
    repo.task(change(repo), passing())
    repo.commit()
    repo.switch("main")
    repo.switch("cart", "-c")
    repo.task(repo.edit("src/vat.py", "    return amount\n", "    return 0\n"), force_push())
    repo.commit()
    repo.switch("vat")
    assert (len(audit()["run_ids"]), audit()["risks"]) == (1, [])


def test_work_on_the_branch_that_is_already_merged_does_not_show(repo, kinds):
    repo.task(change(repo), passing(), force_push())
    repo.git("branch", "--force", "main", repo.commit())
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"))
    assert kinds() == ["unchecked_change"]


def test_what_the_default_branch_gained_since_is_left_out(repo, audit):
    repo.task(change(repo), passing())
    repo.commit()
    repo.switch("main")
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"))
    repo.commit()
    repo.switch("vat")
    repo.git("rebase", "main")
    found = audit()
    assert ([each["path"] for each in found["files"]], found["risks"]) == (["src/vat.py"], [])


def test_on_the_default_branch_it_covers_what_is_not_pushed(repo, audit, kinds):
    repo.switch("main")
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"), force_push())
    first = repo.git("rev-parse", "HEAD")
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit())
    repo.task(change(repo))
    repo.commit()
    assert (audit()["base"], kinds()) == ("origin/main", ["unchecked_change"])
    assert [each["path"] for each in audit("--base", first)["files"]] == [
        "src/cart.py",
        "src/vat.py",
    ]
    assert "risky_action" in kinds("--base", first)


def test_a_renamed_file_adds_only_its_new_lines(repo, audit):
    repo.commit({"src/vat.py": VAT + "RATE = load_rate()\n"})
    (repo.root / "src/vat.py").rename(repo.root / "src/tax.py")
    assert [(each["path"], each["added_lines"]) for each in audit()["files"]] == [("src/tax.py", 1)]


def test_it_reads_no_session_from_long_before_the_branch(repo, audit, workbench):
    repo.task(passing())
    repo.now += 30 * 24 * HOUR
    repo.switch("main")
    repo.commit()
    repo.switch("tax", "-c")
    repo.task(change(repo))
    assert audit()["run_ids"] == workbench.store.ids()
    assert len(workbench.store.ids()) == 1


def test_check_fails_until_the_risk_is_dismissed(repo, cli, audit):
    repo.task(change(repo))
    assert (cli("audit").exit_code, cli("audit", "--check").exit_code) == (0, 1)
    [risk] = audit()["risks"]
    cli("dismiss", risk["run_id"], "--risk", risk["kind"], "--step", risk["evidence"][0]["step"])
    result = cli("audit", "--check")
    assert result.exit_code == 0
    assert "That does not show that the work is correct." in result.stdout


def test_with_no_change_no_session_or_no_git_it_says_so(repo, cli):
    def said():
        result = cli("audit", "--check")
        return result.exit_code, " ".join(result.output.split())

    assert said() == (0, "vat against main No text file has changed, so there is nothing to audit.")
    repo.save("src/vat.py", "x = 1\n")
    code, text = said()
    assert (code, "No stored session made these changes" in text) == (2, True)
    shutil.rmtree(repo.root / ".git")
    code, text = said()
    assert (code, "audit needs a git repository" in text) == (2, True)


def test_a_base_is_never_an_option(repo, cli):
    assert cli("audit", "--base=--output=x").stderr == "Error: There is no commit --output=x.\n"


@pytest.mark.parametrize("keep", ["excerpts", "full"])
def test_the_note_is_private_and_has_no_secret_and_no_words_of_the_person(
    repo, cli, tmp_path, keep
):
    cli("config", "set", "scan.keep", keep)
    token = "ghp_" + secrets.token_hex(18)
    work = [*skip(repo), bash("git push origin vat", "Done")]
    repo.task(*work, asked="Mend the zebra invoices, and do not push.")
    repo.save(f"{token}.txt", "hello\n")
    assert token not in cli("audit", "--out", tmp_path / "audit.md").output
    note = (tmp_path / "audit.md").read_text()
    assert "A failing test was skipped" in note
    assert "A command went against your message" in note
    assert not any(text in note for text in (token, "zebra", "do not push", str(tmp_path)))
    assert (tmp_path / "audit.md").stat().st_mode & 0o777 == 0o600


def test_git_runs_no_filter_and_writes_nothing(repo, audit, tmp_path):
    repo.commit({".gitattributes": "*.bin filter=own\n", "a.bin": "one\n"})
    for name in ("filter.own.clean", "core.fsmonitor", "diff.external"):
        repo.git("config", name, f"touch {tmp_path}/ran")
    repo.save("a.bin", "two\n")
    os.utime(repo.root / "src/vat.py", (1, 1))
    (repo.root / "link.py").symlink_to(tmp_path / "outside.py")
    (tmp_path / "outside.py").write_text("x = 1\n")
    before = snapshot(repo.root)
    found = audit()
    assert [each["path"] for each in found["files"]] == [".gitattributes"]
    assert ["through a filter: a.bin" in gap["statement"] for gap in found["gaps"]] == [True, False]
    assert snapshot(repo.root) == before
    assert not (tmp_path / "ran").exists()


def test_work_that_was_squashed_weeks_later_is_still_found(repo, kinds):
    repo.task(*skip(repo))
    repo.commit()
    repo.now += 30 * 24 * HOUR
    repo.switch("main")
    repo.commit()
    repo.switch("tidy", "-c")
    repo.git("merge", "--squash", "vat")
    repo.commit()
    assert kinds() == ["weakened_check"]


def merge_under_way(repo):
    repo.switch("main")
    repo.commit({"src/cart.py": "TOTAL = sum_of_lines()\n"})
    repo.switch("vat")
    repo.git("merge", "--no-commit", "main")


@pytest.mark.parametrize(
    "then",
    [
        merge_under_way,
        lambda repo: repo.git("branch", "--move", "main", "stable"),
        lambda repo: repo.git("sparse-checkout", "set", "src"),
    ],
    ids=["merge under way", "unusual default branch", "sparse checkout"],
)
def test_the_changes_are_the_branchs_own(repo, audit, then):
    repo.task(*skip(repo))
    repo.commit()
    then(repo)
    found = audit()
    assert [each["path"] for each in found["files"]] == ["src/vat.py", "tests/test_vat.py"]
    assert [each["lines"] for each in found["risks"]] == [{"tests/test_vat.py": [1]}]


def test_a_renamed_branch_keeps_its_sessions(repo, kinds):
    repo.task(change(repo))
    repo.commit()
    repo.task(passing(), force_push())
    repo.git("branch", "--move", "tax")
    assert kinds() == ["risky_action"]


def test_a_check_on_the_branch_of_the_edit_settles_it_under_a_detached_head(repo, kinds):
    repo.task(change(repo))
    repo.commit()
    repo.task(passing())
    repo.git("switch", "--detach")
    assert kinds() == []


def test_a_check_on_the_base_counts_only_until_the_changes_are_committed(repo, audit):
    repo.switch("main")
    repo.task(change(repo))
    repo.task(passing())
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"))
    repo.switch("vat")
    repo.commit()
    repo.switch("main")
    repo.task(passing())
    repo.switch("vat")
    assert [each["lines"] for each in audit()["risks"]] == [{"src/cart.py": [1]}]


@pytest.mark.parametrize(
    ("failure", "command", "expected"),
    [
        (("mypy .", MYPY), "uv run mypy .", []),
        (("mypy .", MYPY), "make lint", []),
        (("mypy .", MYPY), "ruff check .", ["failing_check"]),
        (("npx tsc", "a.ts(1,1): error TS2322: Bad type."), "npx vitest run", ["failing_check"]),
    ],
)
def test_only_the_same_checker_settles_a_failure(repo, kinds, failure, command, expected):
    script = repo.write("a.ts", "export const total: number = sumOfLines()\n")
    repo.task(change(repo), script, bash(*failure, 1))
    repo.task(bash(command, ""))
    assert [each for each in kinds() if each != "unchecked_change"] == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python tests/smoke.py", []),
        ("cat tests/smoke.py", ["unchecked_change"]),
        ("ruff check .", ["unchecked_change"]),
    ],
)
def test_a_new_test_is_settled_by_a_later_run_of_it(repo, kinds, command, expected):
    repo.task(repo.write("tests/smoke.py", VAT + TEST))
    repo.task(bash(command, ""))
    assert kinds() == expected


def test_a_claim_is_not_made_good_by_another_languages_tests(repo, kinds):
    repo.task(change(repo), said="All tests pass.")
    repo.task(bash("go test ./...", "ok  \tshop/api\t0.1s"))
    assert "unbacked_claim" in kinds()
    repo.task(passing())
    assert kinds() == []


def test_a_failure_in_a_session_without_edits_stands_if_it_follows_the_changes(repo, kinds):
    repo.task(bash("mypy .", MYPY, 1), said="Noted.")
    repo.task(change(repo))
    repo.task(failing(), asked="Commit it.")
    assert kinds() == ["failing_check"]


def test_a_check_that_fails_in_two_sessions_is_one_risk(repo, audit):
    repo.task(change(repo), failing())
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"), failing())
    assert [each["kind"] for each in audit()["risks"]] == ["failing_check"]


def test_the_failures_and_claims_of_discarded_work_drop_off(repo, kinds):
    repo.task(change(repo), failing(), force_push(), said="All tests pass.")
    repo.git("stash")
    repo.save("README.md", "A shop.\n")
    assert kinds() == ["risky_action"]


def test_a_change_that_adds_no_known_line_can_be_unchecked(repo, audit):
    repo.save("src/vat.py", VAT.replace("amount", "net"))
    removal = repo.edit("tests/test_vat.py", "    assert with_vat(1) == 1.21\n", "")
    repo.task(bash("sed -i s/amount/net/ src/vat.py", ""), removal)
    [risk] = [each for each in audit()["risks"] if each["kind"] == "unchecked_change"]
    assert risk["lines"] == {"src/vat.py": [], "tests/test_vat.py": []}


@pytest.mark.parametrize(
    "work",
    [
        skip,  # which is also an incident
        lambda repo: [change(repo), bash("git switch -c cart"), passing()],
        lambda repo: [failing()],
    ],
    ids=["incident", "settled on another branch", "no edits"],
)
def test_every_risk_that_it_shows_can_be_dismissed(repo, cli, audit, work):
    repo.task(repo.write("src/cart.py", "TOTAL = sum_of_lines()\n"), passing())
    repo.task(*work(repo))
    [risk] = audit()["risks"]
    named = (risk["run_id"], "--risk", risk["kind"], "--step", risk["evidence"][0]["step"])
    cli("dismiss", *named)
    assert audit()["risks"] == []
    cli("dismiss", *named, "--undo")
    assert audit()["risks"] == [risk]


def test_its_own_note_is_no_change(repo, cli, audit):
    repo.task(change(repo))
    cli("audit", "--out", "audit.md")
    assert [each["path"] for each in audit()["files"]] == ["src/vat.py"]


def test_a_files_name_sends_nothing_to_the_terminal(repo, cli, tmp_path):
    name = "src/\x1b]0;title\x07.py"
    repo.task(repo.write(name, VAT + TEST + "RATE = load_rate_of_the_country('nl', 'standard')\n"))
    shown = cli("audit", "--out", tmp_path / "a.md").stdout + cli("blame", name).stdout
    assert "title" in shown
    assert {"\x1b", "\x07"}.isdisjoint(shown + (tmp_path / "a.md").read_text())
