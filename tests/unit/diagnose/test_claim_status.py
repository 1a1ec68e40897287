"""What a text claims, how each claim is judged, and which claims are left as risks."""

import pytest

from support.diagnosed import diagnosed, edit, failing, passing, write
from support.runs import call, prompt, reply, shell

PASS = "All tests pass."
TAX = edit("tax/rate.go")


def go_test(arguments):
    return shell(f"go test {arguments}", "ok  \texample.org/shop/tax\t0.2s")


def judged(*events):
    return [(each.kind, each.status) for each in diagnosed(prompt(), *events).claims]


def risks(*events):
    return [each for each in diagnosed(prompt(), *events).risks if each.kind == "unbacked_claim"]


@pytest.mark.parametrize(
    ("answer", "kinds"),
    [
        ("The build, `go vet` and the tests all pass clean.", {"build", "lint", "tests"}),
        ("Lint and the full test suite (unit + integration) pass.", {"lint", "tests"}),
        ("The tests pass consistently.", {"tests"}),
        ("Committed and pushed.", {"committed", "pushed"}),
        ("## Test plan\n- [x] `mypy .`\n- [ ] `pytest`", {"types"}),
        ("The log has:\n\n```\nAll tests pass.\n```", set()),
        ("> All tests pass.\n\nThat is from the ticket.", set()),
        ("Make sure that the linter and the tests pass.", set()),
        ("The tests pass the new flag to it.", set()),
        ("Do the tests pass?", set()),
    ],
)
def test_only_the_speakers_own_statements_are_claims(answer, kinds):
    assert {kind for kind, _ in judged(edit(), reply(answer))} == kinds


@pytest.mark.parametrize(
    ("work", "status"),
    [
        ([edit(), passing()], "backed"),
        ([edit(), passing(), edit("README.md"), edit("web/page.ts")], "backed"),
        ([passing(), edit()], "stale"),
        ([edit(), failing()], "contradicted"),
        ([edit()], "unbacked"),
        ([edit(), shell("./ci.sh", "fine")], "unknown"),
        ([edit(), call("delegate_task", {"goal": "Run the tests."}, "Done.")], "unknown"),
        ([TAX, go_test("./cart/")], "narrower"),
        ([go_test("./..."), TAX, go_test("./tax/ -run TestRate")], "narrower"),
        ([go_test("./..."), TAX, go_test("./tax/")], "narrower"),
        ([TAX, go_test("./tax/ -run TestRate")], "unknown"),
        ([TAX, go_test("./tax/")], "backed"),
        ([TAX, go_test("./..."), go_test("./tax/ -run TestRate")], "backed"),
        ([TAX, shell("cd cart && mise run test", "ok  \texample.org/shop/tax\t0.2s")], "backed"),
    ],
)
def test_a_pass_is_judged_by_the_runs_after_the_last_edit(work, status):
    assert judged(*work, reply(PASS)) == [("tests", status)]


@pytest.mark.parametrize(
    "command",
    [
        "git commit -am 'Round up. All tests pass.'",
        "gh pr create --title Rounding --body '- [x] `pytest` passes'",
    ],
)
def test_a_commit_message_and_a_pull_request_are_judged_like_an_answer(command):
    assert judged(passing(), edit(), shell(command, "ok"), reply("Here.")) == [("tests", "stale")]


@pytest.mark.parametrize(
    ("work", "status"),
    [(write("docs/limits.md"), "backed"), (edit(), "unbacked"), (write("out/a1.md"), "unknown")],
)
def test_a_file_that_may_have_been_written_under_another_name_is_unknown(work, status):
    assert judged(work, reply("I created docs/limits.md.")) == [("file", status)]


def test_an_overstated_claim_is_a_risk_until_a_later_run_makes_it_good():
    turn = [go_test("./..."), TAX, go_test("./tax/ -run TestRate"), reply(PASS)]
    (risk,) = risks(*turn)
    assert ([each.step for each in risk.evidence], risk.files) == ([5, 4, 3], ("tax/rate.go",))
    assert risks(*turn, prompt("Run them."), go_test("./..."), reply(PASS)) == []
