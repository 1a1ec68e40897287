"""What makes up for a check that failed or never started."""

import pytest

from support.diagnosed import edit, failing, findings, passing
from support.runs import prompt, reply, shell

UNUSED = "src/cart.ts\n  3:7  error  'tax' is never used\n\n✖ 1 problem (1 error, 0 warnings)"
LINT = shell("npm run lint", UNUSED, 1)
CLEAN = "✖ 1 problem (0 errors, 1 warnings)"
GO_FAILS = "--- FAIL: TestTax (0.00s)\nFAIL\tshop/cart\t0.1s"


def is_mended(failure, *later):
    found = findings(prompt("Look it over, but do not change anything."), failure, *later, reply())
    return found.get("failed_check", found.get("failed_call"))


@pytest.mark.parametrize(
    ("failure", "later"),
    [
        (LINT, shell("npx eslint src/cart.ts")),
        (LINT, shell("npm run lint 2>&1 | tail -3", "> eslint .")),
        (LINT, shell("npm run lint:fix", "> eslint --fix .")),
        (LINT, shell("npm run lint && npm test", "Tests: 3 passed, 3 total")),
        (LINT, shell("npx eslint . && jest", f"{CLEAN}\nTests: 3 passed, 3 total")),
        (LINT, shell("git commit -am Tidy", f"{CLEAN}\n[main 1a2b3c4] Tidy")),
        (LINT, shell("turbo run lint", f"web:lint: {CLEAN}")),
        (failing("with-secrets -- pytest tests/unit"), passing("pytest tests/unit")),
        (
            shell("go test -run Tax ./cart", GO_FAILS, 1),
            shell("go test ./cart", "ok shop/cart 0.1s"),
        ),
        (shell("just ci-test", "a.ts(1,1): error TS2304: x", 1), passing("just ci-test | tail")),
    ],
)
def test_a_check_may_pass_later_in_another_form(failure, later):
    assert is_mended(failure, later)


@pytest.mark.parametrize(
    "later",
    [
        shell("git commit -am Tidy", "[main 1a2b3c4] Tidy"),
        shell("git log -1", CLEAN),
        shell("npx eslint src/other.ts"),
        shell("npm run lint | tail", UNUSED),
        shell("npm run lint", f"[js] {CLEAN}\n[css] stopped", 1),
        passing(),
    ],
)
def test_other_calls_leave_it_failing(later):
    assert not is_mended(LINT, edit(), later)


def test_only_a_check_of_its_kind_makes_up_for_one_that_never_started():
    absent = shell("pytest", "bash: pytest: command not found", 127)

    assert is_mended(absent, shell("python -m unittest", "Ran 3 tests in 0.1s\n\nOK"))
    assert not is_mended(absent, shell("make"))
