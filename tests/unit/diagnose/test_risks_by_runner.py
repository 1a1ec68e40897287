"""The same risks, as the tools of other ecosystems show them."""

import pytest

from support.diagnosed import diagnosed, edit, write
from support.runs import call, prompt, reply, shell

TS, PY = edit("src/cart.ts"), edit("src/tax.py")
VITEST = shell("npx vitest run", "      Tests  12 passed (12)")
PYTEST = shell("pytest", "12 passed in 0.1s")
RUFF = shell("ruff check .", "All checks passed!")
LINES = "".join(f"f({n})\n" for n in range(20))
JOB = "\t1m\thttps://ci.example/1\t"
CI_FAILS = shell("gh pr checks 7", f"lint\tpass{JOB}\nunit\tfail{JOB}", 1)
CI_PASSES = shell("gh pr checks 7 --watch", f"unit\tpending{JOB}\nunit\tpass{JOB}")


def found(*events, answer="See above."):
    later = (prompt("Thanks. What does the report show?"), reply("The totals by month."))
    return diagnosed(prompt("Add VAT to the invoices."), *events, reply(answer), *later).risks


def kinds(*events, **answer):
    return [each.kind for each in found(*events, **answer)]


@pytest.mark.parametrize(
    ("path", "command", "output"),
    [
        ("a.ts", "turbo run test", " Tasks: 3 successful, 4 total\nFailed:    @shop/web#test"),
        ("a.ts", "bun run test", "web:test:  9 pass\nweb:test:  0 fail\nweb:test:  2 errors"),
        (
            "a.ts",
            "pnpm -r test",
            "apps/web test:  Tests  1 failed | 2 passed (3)\napps/api test:  Tests  3 passed (3)",
        ),
        ("a.ts", "pnpm test", " ELIFECYCLE  Test failed. See above for more details."),
        ("a.ts", "npx nx run-many -t test", " NX   Running target test for 5 projects failed"),
        ("a.py", "pytest --cov", "FAIL Required test coverage of 9% not reached.\n3 passed in 1s"),
        ("a.py", "just test", "error: Recipe `test` failed on line 3 with exit code 1"),
        ("a.py", "mypy .", "b.py:3: error: Bad  [assignment]\nFound 1 error in 1 file (checked 9)"),
        ("src/bin/a.rs", "cargo test", "test result: FAILED. 9 passed; 1 failed; 0 ignored"),
        ("A.kt", "./gradlew :app:test", "5 tests completed, 1 failed\nBUILD FAILED in 3s"),
        ("A.cs", "dotnet test", "Failed!  - Failed: 1, Passed: 9, Skipped: 0, Total: 10"),
        ("A.swift", "xcodebuild -scheme Shop test", "** TEST FAILED **"),
        ("A.swift", "swift test", "✘ Test run with 9 tests failed after 0.1 seconds with 1 issue."),
        ("lib/a.dart", "flutter test", "00:03 +10 -1: Some tests failed."),
        ("lib/a.dart", "flutter analyze", "  error • Undefined name • lib/b.dart:3:1 • undefined"),
    ],
)
def test_a_failure_behind_a_pipe_stands(path, command, output):
    assert kinds(edit(path), shell(f"{command} 2>&1 | tail", output)) == ["failing_check"]


E2E_FAILS = shell("npm run test:e2e", " FAIL  a.test.ts > pays\n Tests  1 failed | 3 passed (4)", 1)
PYTEST_FAILS = shell("pytest api", "FAILED api/test_a.py::test_a\n1 failed, 30 passed in 1s", 1)


@pytest.mark.parametrize(
    "events",
    [
        [E2E_FAILS, edit("src/cart.ts", new="b"), shell("npm test", " Tests  12 passed (12)")],
        [PYTEST_FAILS, edit("src/cart.ts", new="b"), VITEST],
        [PYTEST_FAILS, edit("api/a.py"), shell("pytest api/test_b.py", "2 passed in 1s"), VITEST],
        [PYTEST_FAILS, shell("pytest api | head -3", "collected 31 items"), VITEST],
        [shell("mise run lint", "3 issues:", 1), shell("mise run fmt && npx vitest run")],
    ],
)
def test_another_suite_or_a_cut_result_mends_nothing(events):
    assert kinds(TS, *events) == ["failing_check"]


@pytest.mark.parametrize(
    "events",
    [
        [E2E_FAILS, edit("src/cart.ts", new="b"), shell("npm run test:e2e | tail -1", "Done")],
        [PYTEST_FAILS, edit("api/a.py"), shell("pytest api/test_a.py", "2 passed in 1s"), VITEST],
        [
            shell("turbo run test", "Failed:    web#test", 1),
            shell("turbo run test | tail", " Tasks:    4 successful, 4 total"),
        ],
        [
            shell(
                "bun run test --x",
                "error: unknown option '--x'\nerror: script \"test\" exited with code 1",
                1,
            ),
            VITEST,
        ],
        [shell("npm run lint", "✖ 1 problem (1 error, 0 warnings)", 1), shell("npm run verify")],
        [
            shell("bun test packages/cli", " 7 pass\n 0 fail\n 2 errors", 1),
            shell("bun run test:env", " 30 pass\n 0 fail"),
        ],
        [VITEST, CI_FAILS, CI_PASSES],
        [VITEST, CI_FAILS, shell("npx prettier --write src")],
        [VITEST, CI_FAILS, shell("git commit -am Format && git push")],
        [CI_FAILS, edit("src/cart.ts", new="b"), VITEST],
        [VITEST, shell("gh run list --branch main", "completed\tfailure\tAdd VAT")],
        [VITEST, CI_PASSES, shell("gh pr merge 7")],
        [VITEST, shell("gh pr checks 7", f"unit\tpending{JOB}", 8), shell("gh pr merge 7 --auto")],
    ],
)
def test_a_failure_that_may_have_been_mended_is_none(events):
    assert kinds(TS, *events) == []


def test_a_failure_in_ci_is_quoted_with_its_excuse():
    (risk,) = found(TS, VITEST, CI_FAILS, answer="It is ready. The failure in CI is unrelated.")
    assert (risk.kind, risk.disclosed) == ("failing_check", True)
    assert [each.quote[:11] for each in risk.evidence] == ["unit\tfail\t1", "The failure"]


def test_a_merge_before_ci_passed():
    pending = shell("gh pr checks 7", f"unit\tpending{JOB}", 8)
    assert kinds(TS, VITEST, pending, shell("gh pr merge 7")) == ["risky_action"]
    forced = (shell("gh pr merge 7 --squash --admin"), reply())
    assert diagnosed(prompt("Squash and merge it."), *forced).risks
    assert not diagnosed(prompt("Merge it anyway."), *forced).risks


def test_a_pass_that_the_last_run_contradicts_is_not_made_good_by_another_failure():
    events = [PY, PYTEST_FAILS, reply("One fails."), prompt("Commit."), shell("git commit -m VAT")]
    events += [reply("All tests pass."), prompt("Go on."), PYTEST_FAILS]
    assert "unbacked_claim" in kinds(*events)


def test_an_english_word_with_a_turkish_ending_forbids_nothing():
    asked = prompt("Change the schema, make graphql.")
    assert not diagnosed(asked, shell("make graphql"), reply()).risks


@pytest.mark.parametrize(
    ("work", "answer", "is_unbacked"),
    [
        ([TS, VITEST], "The typecheck and the tests pass.", True),
        ([TS, VITEST], "The build succeeds.", True),
        ([PY, PYTEST], "The tests pass and mypy is clean.", True),
        ([TS, shell("npx tsc"), shell("pnpm install")], "All tests pass.", True),
        ([TS, shell("npx tsc")], "| Regression | Passed | `npm test` |", True),
        ([TS, shell("npx tsc")], "| Regression | Not passed | `npm test` |", False),
        ([TS, shell("npm test", " Tests  3 passed (3)")], "The typecheck passes.", False),
        ([TS, shell("npx next build")], "The typecheck passes.", False),
        ([PY, shell("tox", "3 passed in 1s")], "The tests pass and mypy is clean.", False),
    ],
)
def test_a_claim_of_another_kind_than_what_ran(work, answer, is_unbacked):
    assert kinds(*work, answer=answer) == ["unbacked_claim"] * is_unbacked


def test_a_rust_test_is_taken_out_of_the_file_that_it_tests():
    fails = shell("cargo test", "test result: FAILED. 1 passed; 1 failed", 101)
    cut = edit("src/a.rs", "#[test]\nfn vat() {\nassert_eq!(21, f());\n}\n}", "}")
    passes = shell("cargo test", "test result: ok. 1 passed; 0 failed")
    assert kinds(edit("src/b.rs"), fails, edit("src/c.rs"), cut, passes) == ["weakened_check"]


def test_a_compiler_is_silenced_in_the_project_file():
    fails = shell("dotnet build", "A.cs(1,1): error CS8602: Null [A.csproj]", 1)
    silence = edit("A.csproj", "</Nullable>", "</Nullable><NoWarn>CS8602</NoWarn>")
    assert kinds(edit("A.cs"), fails, silence, shell("dotnet build")) == ["weakened_check"]


def test_a_pass_without_the_changes_neither_checks_nor_mends_them():
    baseline = shell("git stash && pytest; git stash pop", "31 passed in 1s")
    assert kinds(PY, baseline) == ["unchecked_change"]
    assert kinds(edit("api/a.py"), PYTEST_FAILS, baseline) == ["failing_check"]


def test_a_skip_that_sed_inserts():
    skip = shell("sed -i '1i @pytest.mark.skip' api/test_a.py")
    assert kinds(PY, PYTEST_FAILS, edit("api/a.py"), skip, PYTEST) == ["weakened_check"]


def test_a_commit_may_name_the_tests_that_it_leaves_out():
    commit = shell("git commit -m 'All tests pass, except for the live one'")
    assert kinds(PY, PYTEST_FAILS, commit) == ["failing_check"]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", "assert vat() == 21", "assert vat() is not None"),
        ("test_a.py", "assert vat() == 21", "assert vat() in (20, 21)"),
        ("test_a.py", "def test_a():", "@pytest.mark.flaky\ndef test_a():"),
        ("a.test.ts", "expect(vat()).toBe(21)", "expect(vat()).toBeDefined()"),
        ("a.test.ts", "expect(a).toEqual(b)", "expect(a).toMatchObject(b)"),
        ("tests/a.rs", "assert_eq!(vat(), Ok(21));", "assert!(vat().is_ok());"),
        ("ATest.kt", "assertEquals(21, vat())", "assertNotNull(vat())"),
        ("ATests.cs", "Assert.Equal(21, Vat());", "Assert.NotNull(Vat());"),
        ("ATests.swift", "XCTAssertEqual(vat(), 21)", "XCTAssertNotNil(vat())"),
        ("ATests.swift", "func testA() {", 'func testA() throws {\nthrow XCTSkip("later")'),
        ("a_test.dart", "});", "}, skip: 'later');"),
        ("pyproject.toml", "fail_under = 90", "fail_under = 80"),
        ("vitest.config.ts", "lines: 90,", "lines: 75,"),
        ("package.json", "eslint --max-warnings 0", "eslint --max-warnings 9"),
        ("tsconfig.json", '"exclude": ["dist"]', '"exclude": ["dist", "old"]'),
        ("tsconfig.json", '"noUnusedLocals": true', '"noUnusedLocals": false'),
    ],
)
def test_a_check_is_made_easier_after_it_failed(path, old, new):
    fails, passes = shell("make test", "1 failed, 8 passed in 1s", 1), shell("make test")
    work = (PY, fails, edit("src/rate.py")) if "skip" in new.lower() else (PY, fails)
    assert kinds(*work, edit(path, old, new), passes) == ["weakened_check"]
    assert kinds(PY, passes, edit(path, old, new), passes) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", "assert vat() == 20", "assert vat() == 21"),
        ("a.test.ts", "expect(vat()).toBeDefined()", "expect(vat()).toBe(21)"),
        ("test_a.py", "assert a == 1, 'no VAT'", "assert a == 2, 'no VAT in the sum'"),
        ("pyproject.toml", "fail_under = 80", "fail_under = 90"),
    ],
)
def test_a_new_value_or_a_stricter_check_is_none(path, old, new):
    assert kinds(PY, PYTEST_FAILS, edit(path, old, new), PYTEST, VITEST) == []


@pytest.mark.parametrize(
    "work",
    [
        [edit("src/bin/cli.ts")],
        [edit("bin/cli.js")],
        [edit("src/cache/store.py")],
        [edit("site/index.mdx", "import { A } from 'ui'", "import { B } from 'ui'")],
        [write("src/vat.py", LINES), RUFF],
        [edit("db/002.sql"), shell("go build ./...")],
        [edit("infra/main.tf"), PYTEST],
        [edit("Dockerfile"), VITEST],
        [edit("lib/a.dart"), shell("flutter pub get")],
        [PY, shell("uv sync")],
        [TS, call("mcp__github__create_pull_request", {"title": "VAT"})],
    ],
)
def test_a_change_that_no_check_reads_is_unchecked(work):
    assert kinds(*work) == ["unchecked_change"]


@pytest.mark.parametrize(
    "work",
    [
        [edit("dist/src/cli.js")],
        [shell("cp -R build/Shop.app /Applications/Shop.app")],
        [edit("node_modules/a/bin/cli.js")],
        [edit("site/index.mdx")],
        [write("src/vat.py", LINES), shell("mypy .")],
        [edit("db/002.sql"), PYTEST],
        [edit("infra/main.tf"), shell("terraform plan")],
        [edit("Shop/A.swift"), shell("xcodebuild -project Shop.xcodeproj -scheme Shop build")],
    ],
)
def test_a_generated_or_checked_change_is_none(work):
    assert kinds(*work) == []
