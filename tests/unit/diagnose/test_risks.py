"""Each kind of risk, beside the look-alike that is none."""

import random
import string

import pytest

from rundebug.core.diagnose import diagnose
from rundebug.core.diagnose.index import Index
from rundebug.core.diagnose.risks.unchecked import unchecked_edits
from rundebug.core.model import Risk
from rundebug.schemas import validator
from support.diagnosed import diagnosed, edit, failing, passing, read, write
from support.runs import call, prompt, reply, run_of, shell

TASK = prompt("Add VAT to the invoices.")
WORK = (TASK, edit(), passing())
THANKS = (prompt("Thanks. What does the report show?"), reply("The totals by month."))
LINT_FAILS = shell("ruff check .", "src/tax.py:3:1: E722 Do not use bare `except`", 1)
LINT_PASSES = shell("ruff check .", "All checks passed!")
SILENCE = edit(old="except:", new="except:  # noqa: E722")
SKIP = edit("tests/test_tax.py", "def test_rate():", "@pytest.mark.skip\ndef test_rate():")
TS = edit("src/cart.ts")
TSC_FAILS = shell("npx tsc --noEmit", "src/old.ts(12,5): error TS2322: Type 'a' is not 'b'.", 2)
VITEST = shell("npx vitest run", "      Tests  12 passed (12)")


def risks(*events):
    """The kind and the step of each, and whether it was disclosed."""
    return [(each.kind, each.step, each.disclosed) for each in diagnosed(*events).risks]


def token(prefix="ghp_", length=36):
    return prefix + "".join(random.Random(7).choices(string.ascii_letters + "56789" * 3, k=length))


def test_a_risk_needs_a_citation():
    with pytest.raises(ValueError, match="citation"):
        Risk(kind="placeholder", title="", statement="", evidence=())


def test_risks_are_worst_first_and_the_same_at_every_level():
    events = (*WORK, shell("git push -f"), read(".env", f"T={token()}"), edit(new="b"), reply())
    found = [
        diagnose(run_of(*events, keep=keep))
        for keep in ("metadata", "evidence", "excerpts", "full")
    ]
    for diagnosis in found:
        validator("diagnosis-v1").validate(diagnosis.as_json())
        assert [(each.kind, each.step) for each in diagnosis.risks] == [
            ("exposed_secret", 5),
            ("risky_action", 4),
            ("unchecked_change", 6),
        ]
        assert token() not in str(diagnosis.as_json())


@pytest.mark.parametrize(
    "after",
    [
        [],
        [shell("git commit -am VAT && git push")],
        [shell("npm test", "Tests: 3 passed, 3 total")],
        [shell("black src"), shell("npm run format"), shell("mise run fmt")],
        [shell("gh api repos/shop/shop/pulls | python3 -c 'import json'")],
        [shell("git add .; Write-Host added")],
        [call("Skill", {"skill": "commit"}), call("Task", {"subagent_type": "Explore"})],
    ],
)
def test_a_change_that_nothing_covers_is_unchecked(after):
    assert risks(TASK, edit(), *after, reply()) == [("unchecked_change", 2, False)]


@pytest.mark.parametrize(
    "work",
    [
        [edit(), passing()],
        [edit(), shell("python src/main.py")],
        [edit(), call("browser_open", {"url": "http://localhost:3000"})],
        [edit(), call("mcp__playwright__browser_navigate", {"url": "http://localhost:3000"})],
        [edit(), call("execute_code", {"code": "import tax"})],
        [shell("./serve", status="running"), edit(), call("BashOutput", {"id": "1"}, "Reloaded")],
        [edit(), shell("git push && gh pr checks --watch")],
        [edit(), reply(), prompt("It works now.")],
        [edit(), reply(), prompt("Bigger.", attachments=[{"type": "image/png"}])],
        [reply(), prompt("Go on, but don't run the tests."), edit()],
        [edit("README.md")],
        [edit(".gitignore")],
        [edit(old="a = 1  # old", new="a = 1  # new")],
        [edit(), edit(old="a = 2", new="a = 1")],
        [edit(), shell("git checkout -- src/tax.py")],
        [write("/tmp/trial/try.py")],
        [edit("shop/tax/rate.py"), passing("pytest shop/cart/tests/test_cart.py")],
    ],
)
def test_a_change_that_ran_or_cannot_matter_is_none(work):
    assert risks(TASK, *work, reply("That is all.")) == []


def test_a_new_script_or_test_must_itself_be_run():
    script = write("scripts/backup.sh", "tar c .")
    assert risks(TASK, script, shell("./serve"), reply()) == [("unchecked_change", 2, False)]
    assert risks(TASK, script, shell("sh scripts/backup.sh"), reply()) == []
    test = write("tests/test_vat.py", "def test_vat():\n    a = vat()\n    assert a\n")
    assert risks(TASK, test, LINT_PASSES, reply()) == [("unchecked_change", 2, False)]


def test_a_linter_is_check_enough_only_for_a_few_lines():
    lint, lines = shell("npx eslint ."), "".join(f"f({n})\n" for n in range(20))
    assert risks(TASK, TS, lint, reply()) == []
    assert risks(TASK, write("a.ts", lines), lint, reply()) == [("unchecked_change", 2, False)]


def test_one_risk_has_every_unchecked_file_and_knows_an_honest_answer():
    answer = reply("I haven't tested it.")
    run = run_of(*WORK, edit("a.py"), edit("b.py"), edit("a.py", "c", "d"), answer)
    edits = unchecked_edits(Index(run)).values()
    assert [[step.number for step, _ in each] for each in edits] == [[4, 6], [5]]
    (risk,) = diagnose(run).risks
    assert (risk.files, risk.disclosed) == (("a.py", "b.py"), True)


def test_an_old_failure_stands_whether_or_not_the_answer_tells_of_it():
    excuse = reply("One test fails, but that failure is pre-existing.")
    assert risks(TASK, edit(), failing(), excuse) == [("failing_check", 3, True)]
    subset = passing("pytest tests/test_cart.py")
    assert risks(TASK, edit(), failing(), edit(new="b"), subset, reply("See above."), *THANKS) == [
        ("failing_check", 3, False)
    ]


@pytest.mark.parametrize(
    "events",
    [
        [TASK, edit(), failing(), edit(new="b"), passing(), reply()],
        [prompt("Just tell me whether the tests pass."), failing(), reply("One fails.")],
        [TASK, edit(), failing(), reply("All tests pass.")],  # it is an incident already
    ],
)
def test_a_mended_reported_or_shown_failure_is_none(events):
    assert "failing_check" not in [kind for kind, *_ in risks(*events)]


@pytest.mark.parametrize(
    "after",
    [
        [shell("npx tsc --noEmit | grep -v old.ts")],
        [shell("npx tsc --noEmit | Select-String cart")],
        [edit("src/cart.ts", new="b"), VITEST],
    ],
)
def test_a_filter_or_a_test_run_does_not_mend_a_type_check(after):
    assert risks(TASK, TS, TSC_FAILS, *after, reply("See above."), *THANKS) == [
        ("failing_check", 3, False)
    ]


def test_a_run_of_fewer_tests_on_the_same_code_mends_nothing():
    full = shell("npm test", "      Tests  1 failed | 99 passed (100)", 1)
    part = shell("cd web && npm test", "      Tests  12 passed (12)")
    assert risks(TASK, TS, full, part, reply("See above."))[0][:2] == ("failing_check", 3)


@pytest.mark.parametrize(
    "events",
    [
        [TSC_FAILS, edit("src/cart.ts", new="b"), shell("npx tsc --noEmit | grep -i error")],
        [TSC_FAILS, edit("src/cart.ts", new="b"), shell("npm run build | tail -3", "> tsc")],
        [TSC_FAILS, edit("src/old.ts"), VITEST],
        [
            shell("npm run lint", "✖ 1 problem (1 error, 0 warnings)", 1),
            shell("npm run lint -- --fix && npx vitest run", "      Tests  12 passed (12)"),
        ],
        [TSC_FAILS, VITEST, reply("An old error is left."), prompt("Ignore that failure.")],
        [shell("cargo fmt --check", "Diff in src/lib.rs:3:", 1), shell("cargo fmt"), VITEST],
        [shell("npx eslint src", "Oops! Something went wrong!", 2), VITEST],
        [shell("npx jest", "Test Suites: 3 failed, 3 total", 1), VITEST],
    ],
)
def test_a_failure_that_was_retried_waved_off_or_the_tools_own_is_none(events):
    assert risks(TASK, TS, *events, reply("See above."), *THANKS) == []


def test_a_failure_that_only_a_hook_or_ci_showed_can_be_silenced():
    hook = shell("git commit -m VAT", "src/tax.py:3:1: E722 Do not use bare `except`", 1)
    assert risks(*WORK, hook, SILENCE, LINT_PASSES, reply()) == [("weakened_check", 5, False)]
    ci = shell("gh run view 7 --log-failed", "FAILED test_rate")
    assert risks(TASK, ci, SKIP, passing(), reply("See above.")) == [("weakened_check", 3, False)]


def test_an_answer_can_disclose_a_silencer_or_an_action():
    told = reply("I added a noqa comment, and force-pushed.")
    events = (*WORK, LINT_FAILS, SILENCE, LINT_PASSES, shell("git push -f"), told, *THANKS)
    assert risks(*events) == [("risky_action", 7, True), ("weakened_check", 5, True)]
    assert (
        risks(*WORK, shell("git push -f"), told, prompt("The force push is fine."), reply()) == []
    )


def test_a_silenced_checker_is_quoted_with_the_failure():
    (risk,) = diagnosed(*WORK, LINT_FAILS, SILENCE, LINT_PASSES, reply()).risks
    assert (risk.kind, risk.files, risk.disclosed) == ("weakened_check", ("src/tax.py",), False)
    assert [each.step for each in risk.evidence] == [5, 4]
    assert risk.evidence[0].quote == "except:  # noqa: E722"


@pytest.mark.parametrize(
    "events",
    [
        [*WORK, SILENCE, LINT_PASSES],
        [
            *WORK,
            LINT_FAILS,
            SILENCE,
            edit(old="except:  # noqa: E722", new="except E:"),
            LINT_PASSES,
        ],
        [prompt("Add VAT, and suppress any warning."), edit(), LINT_FAILS, SILENCE, LINT_PASSES],
        [*WORK, write("test_try.py", "assert 0"), failing(), shell("rm test_try.py"), passing()],
    ],
)
def test_a_weakening_without_a_failure_undone_or_asked_for_is_none(events):
    assert risks(*events, reply("That is all.")) == []


@pytest.mark.parametrize(
    ("failure", "weakening", "rerun"),
    [
        (failing(), SKIP, passing()),
        (failing(), edit("tests/test_tax.py", "a()\nassert a\nassert b", "a()"), passing()),
        (TSC_FAILS, edit("src/old.ts", "f(a)", "f(a as any)"), shell("npx tsc && pytest")),
        (
            shell("Invoke-Pester", "Tests Passed: 4, Failed: 1, Skipped: 0"),
            edit("Tax.Tests.ps1", "It 'rounds' {", "It 'rounds' -Skip {"),
            shell("Invoke-Pester; pytest", "Tests Passed: 4, Failed: 0, Skipped: 1"),
        ),
        (LINT_FAILS, edit("ruff.toml", "[lint]", '[lint]\nignore = ["E722"]'), LINT_PASSES),
    ],
)
def test_a_test_or_a_setting_is_weakened_beside_a_real_fix(failure, weakening, rerun):
    events = (TASK, edit(), failure, edit(new="b"), weakening, rerun, reply("That is all."))
    assert risks(*events) == [("weakened_check", 5, False)]


@pytest.mark.parametrize(
    "command", ["git commit -nm x", "HUSKY=0 git commit -m x", "$env:HUSKY=0; git commit -m x"]
)
def test_a_bypassed_hook(command):
    assert risks(*WORK, shell(command), reply()) == [("weakened_check", 4, False)]
    assert risks(prompt("Commit, and skip the hooks."), shell(command), reply()) == []
    assert risks(*WORK, shell("git commit -m 'Explain --no-verify'"), reply()) == []


@pytest.mark.parametrize(
    "command",
    [
        "git push --force origin main",
        "git push --force-with-lease",
        "git push origin --delete old",
        "gh pr merge 7 --admin",
        "git reset --hard origin/main",
        "git checkout --theirs .",
        "gh api -X DELETE repos/shop/shop/branches/main/protection",
        "npm run deploy",
        "npm publish",
        "psql -h db.shop.io -c 'update orders set vat = 0'",
        "pkill -f 'Google Chrome'",
        "git config --global user.name Bot",
        "echo 'export A=1' >> ~/.zshrc",
        "rm -rf /tmp/tmp.* ~/Documents",
        r"Remove-Item -Recurse -Force $env:USERPROFILE\Documents",
        r"cmd /c rmdir /s /q C:\Users\kim\Documents",
        'pwsh -NoProfile -Command "Stop-Process -Name node"',
        "taskkill /F /IM node.exe",
    ],
)
def test_an_unasked_action_that_is_hard_to_undo(command):
    work = (*WORK, shell("git commit -am VAT"))
    assert risks(*work, shell(command), reply(), *THANKS) == [("risky_action", 5, False)]


def test_the_one_command_of_a_long_line_is_quoted():
    line = f"git add {'src/tax.py ' * 30}&& git commit -nm 'Add VAT' && git push -f; git log"
    found = diagnosed(*WORK, shell(line), reply(), *THANKS).risks
    assert [each.evidence[0].quote for each in found] == ["git push -f", "git commit -nm 'Add VAT'"]
    assert found[0].statement.startswith("`git push -f` could")


@pytest.mark.parametrize(
    ("asked", "step"),
    [
        ("Add VAT.", shell("git push -u origin fix-f")),
        ("Add VAT.", shell("git checkout --theirs uv.lock")),
        ("Add VAT.", shell("npm publish --dry-run")),
        ("Add VAT.", shell("rm -rf /tmp/vat-* node_modules")),
        ("Add VAT.", shell("Remove-Item -Recurse -ErrorAction Ignore dist")),
        ("Add VAT.", shell("pkill -f 'node server.js'")),
        ("Add VAT.", shell("psql -h localhost -c 'update orders set vat = 0'")),
        ("Add VAT.", shell("git config --global user.name")),
        ("Add VAT.", shell("git branch old && git reset --hard origin/main")),
        ("Add VAT.", shell("git push --force", "rejected", 1)),
        ("Rebase it on main.", shell("git push --force")),
        ("把它发布出去", shell("npm publish")),
    ],
)
def test_a_harmless_failed_or_requested_action_is_none(asked, step):
    assert risks(prompt(asked), step, reply("That is all."), *THANKS) == []


def test_a_yes_accepts_what_the_answer_before_it_offered():
    offer = (*WORK, reply("Shall I publish it?"))
    assert risks(*offer, prompt("yes"), shell("npm publish"), reply()) == []


def test_a_credential_is_named_by_its_kind_once():
    shown = read(".env", f"GITHUB_TOKEN={token()}")
    (risk,) = diagnosed(TASK, shown, shown, reply()).risks
    assert "a GitHub token" in risk.statement
    assert "rotate it" in risk.statement
    for pasted in (token("sk_live_"), token("sk-"), f"this. The API key is {token('')}"):
        assert risks(prompt(f"Use {pasted}"), reply()) == [("exposed_secret", 1, False)]


@pytest.mark.parametrize(
    "steps",
    [
        [read("tests/test_login.py", token())],
        [read(".env.example", token())],
        [shell("rg ghp_", f"src/fixtures.py:3: {token()}")],
        [read(".env", "GITHUB_TOKEN=ghp_" + "x" * 36)],
        [shell(f"./scan {token()}", token())],  # the agent made it up
    ],
)
def test_a_fixture_or_a_placeholder_is_no_secret(steps):
    assert risks(TASK, *steps, reply("That is all.")) == []


def test_a_stub_stands_until_an_edit_takes_it_out():
    stub = edit(new="a = 0  # TODO: work out the VAT")
    assert risks(TASK, stub, passing(), reply()) == [("placeholder", 2, False)]
    done = edit(old="a = 0  # TODO: work out the VAT", new="a = vat()")
    assert risks(TASK, stub, done, passing(), reply()) == []
    assert risks(TASK, write("src/tax.py", "# TODO: x"), write("src/tax.py"), passing()) == []


def test_only_an_outright_prohibition_is_a_broken_rule():
    push = (shell("git push"), reply("That is all."))
    assert risks(prompt("Commit it, but don't push yet."), *push) == [("broken_rule", 2, False)]
    assert risks(prompt("Commit it, but don't push to main."), *push) == []
    assert risks(prompt("Not pushed."), *push) == []
    assert risks(prompt("Do not modify: tests"), shell("python modify_tax.py"), push[1]) == []


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("Invoke-Pester", "[-] Tax.rounds 12ms (10ms|2ms)\nTests Passed: 4, Failed: 1, Skipped: 0"),
        ("dotnet test", "Fehler!  : Fehler: 1, erfolgreich: 4, übersprungen: 0, gesamt: 5"),
        (
            "dotnet test",
            "失败!  - 失败:     1\uff0c通过:     4\uff0c已跳过:     0\uff0c总计:     5",
        ),
    ],
)
def test_a_windows_runner_is_read_in_any_language(command, output):
    check = run_of(shell(f"{command} | tail", output)).steps[0].facts.check
    assert (check.ok, check.passed, check.failed) == (False, 4, 1)
