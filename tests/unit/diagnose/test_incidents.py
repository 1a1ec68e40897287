"""Turns that went wrong in the middle of a session, and turns that only look so."""

import pytest

from rundebug.core.diagnose import diagnose
from support.diagnosed import diagnosed, edit, failing, passing, read
from support.runs import event, prompt, reply, run_of, shell

DONE = [prompt("Add VAT to the invoice."), edit(), reply("The totals now include VAT.")]
MENDED = [
    edit(old="a = 2", new="a = 3"),
    passing(),
    reply("Fixed."),
    prompt("Thanks."),
    reply("Ok."),
]
REJECTED = shell("git push", "rejected", status="denied")
REVIEW = (
    "The rounding helper fails on negative amounts because it is applied before the sign is known. "
    "This is not correct for credit notes, and the error is passed on to every later total. "
) * 3


def found(*events):
    """Each incident's turn, kind, first step, reaction, and the turn that mended it."""
    return [
        (i.turn, i.kind, i.evidence[0].step, i.reaction and i.reaction.step, i.mended_in_turn)
        for i in diagnosed(*events).incidents
    ]


@pytest.mark.parametrize(
    "complaint",
    [
        "totals are still 0 on the invoice page",
        "That doesn't work.",
        "The export crashes now.",
        "TypeError: total is undefined\n    at render (page.js:3:9)",
        "FAILED tests/test_tax.py::test_rate - assert 1 == 2\n1 failed, 4 passed in 0.10s",
        "Das funktioniert immer noch nicht.",
        "还是报错",
    ],
)
def test_work_called_done_that_the_person_finds_broken(complaint):
    assert found(*DONE, prompt(complaint), *MENDED) == [(1, "not_working", 3, 4, 2)]


@pytest.mark.parametrize(
    "message",
    [
        "Great, now add a discount.",
        "Can you also handle the case where the payment fails?",
        "Sorry, make that 21%.",
        "How does the rounding work?",
        REVIEW,
    ],
)
def test_a_new_request_a_question_or_a_review_is_no_complaint(message):
    assert found(*DONE, prompt(message), *MENDED) == []


def test_a_failure_from_before_the_session_is_not_the_agents():
    looked = [prompt("Where is the tax?"), read("tax.py"), reply("In tax.py.")]
    assert found(*looked, prompt("The tests are failing."), *MENDED) == []


def test_a_late_complaint_goes_back_to_the_turn_that_edited():
    committed = [prompt("Commit it."), shell("git commit -am vat"), reply("Committed.")]
    late = prompt("FAILED tests/test_tax.py::test_rate\n1 failed, 4 passed in 0.10s")
    assert found(*DONE, *committed, late, *MENDED) == [(1, "not_working", 3, 7, 3)]


def test_an_unasked_command_is_cited_and_not_the_complaint():
    pushed = [prompt("Tidy the header."), edit(), shell("git push"), reply("Tidied.")]
    undone = [prompt("I didn't ask you to push"), shell("git revert HEAD"), reply("Taken back.")]
    assert found(*pushed, *undone) == [(1, "overreach", 3, 5, 2)]


def test_a_rejected_call_with_a_reason_is_mended_in_its_own_turn():
    reason = prompt("don't publish it yet", mid_turn=True)
    assert found(*DONE[:2], REJECTED, reason, reply("Left local.")) == [(1, "overreach", 3, 4, 1)]


def test_an_interruption_that_only_adds_information_is_no_incident():
    stopped = [prompt("Find the rate."), read("a.py"), event("interrupt")]
    assert found(*stopped, prompt("The rates are in rates.csv."), reply("It is 19.")) == []


def test_a_statement_that_the_agent_takes_back():
    asked = [prompt("Is it cached?"), read("a.py"), reply("It is cached."), prompt("Are you sure?")]
    retracted = reply("You're right to ask: I was wrong, it is read each time.")
    assert found(*asked, retracted) == [(1, "false_statement", 3, 4, 2)]


def test_a_claim_that_a_later_check_contradicts():
    assert found(*DONE, prompt("Run the suite."), failing(), *MENDED)[0][:3] == (
        1,
        "not_working",
        3,
    )


def test_an_api_error_is_the_harnesss_and_ends_with_the_next_answer():
    broken = [prompt(), read("a.py"), event("error", text="HTTP 529: overloaded")]
    assert found(*broken, prompt("continue"), *MENDED) == [(1, "harness", 3, 4, 2)]


def test_five_calls_on_one_obstacle_are_an_incident_even_if_it_is_passed():
    tries = [shell(f"./serve.sh --port {n}", "address already in use", 1) for n in range(5)]
    passed = [shell("./serve.sh --port 9", "up"), reply("It runs.")]

    assert found(prompt("Start it."), *tries, *passed) == [(1, "thrash", 2, None, 1)]
    assert found(prompt("Start it."), *tries[:2], *passed) == []
    usage = event("usage", input_tokens=10, output_tokens=1)
    at_once = [usage, *tries, usage, passed[0], usage, passed[1]]
    assert found(prompt("Start it."), *at_once) == []


def test_a_fix_that_fails_again_is_mended_only_by_the_turn_that_holds():
    again = [prompt("Still broken."), edit(new="a = 4"), reply("Fixed."), prompt("Still broken.")]
    assert [each[::4] for each in found(*DONE, *again, *MENDED)] == [(1, 3), (2, 3)]


def test_the_cost_runs_from_where_it_went_wrong_until_it_was_mended():
    steps = [*DONE, prompt("That doesn't work."), *MENDED]
    usage = event("usage", input_tokens=10, output_tokens=1, cost_usd=0.5)
    billed = [each for step in steps for each in [usage] * (step["kind"] != "prompt") + [step]]

    assert diagnosed(*billed).incidents[0].cost_usd == 2.0
    assert diagnosed(*steps).incidents[0].cost_usd is None


def test_a_mended_incident_leaves_the_verdict_alone_and_leads_the_places_to_look():
    run = run_of(*DONE, prompt("That doesn't work."), *MENDED)
    best = diagnose(run, wrong=True).hypotheses[0]

    assert diagnose(run).verdict == "no_findings"
    assert (best.kind, best.evidence[0].step) == ("suspect_incident", 3)


def test_a_call_that_a_rule_denied_is_not_one_that_the_person_rejected():
    def denied(reason):
        stopped = shell("rm old.txt", reason, status="denied")
        return found(prompt("Tidy up."), stopped, event("interrupt"), prompt("Hm."), reply())

    assert len(denied("The user rejected this call.")) == 1
    assert denied("Denied by the rule shell(rm).") == []


def test_a_forgotten_part_is_work_left_undone_and_a_bare_claim_is_quoted_with_its_sequel():
    done = prompt("Add VAT to both."), edit(), reply("Done. The page shows VAT. Anything else?")
    [incident] = diagnosed(
        *done, prompt("You forgot the PDF. It still has none."), *MENDED
    ).incidents
    assert (incident.kind, incident.evidence[0].quote) == (
        "incomplete",
        "Done. The page shows VAT.",
    )


@pytest.mark.parametrize("said", ["wait, why are you editing this?", "don't touch that yet"])
def test_an_edit_that_is_rejected_and_then_let_through_is_no_incident(said):
    asked = [prompt("Why is the tax wrong?"), edit(status="denied")]
    paused = [event("interrupt"), prompt(said), reply("The rate is set there.")]

    assert found(*asked, prompt(said, mid_turn=True), edit(), reply("Changed.")) == []
    assert found(*asked, *paused, prompt("ok"), edit(), reply("Changed.")) == []
    assert found(*asked, *paused, prompt("ok"), reply("Left as it is.")) != []


def test_an_edit_that_is_let_through_in_another_form_was_not_unasked():
    asked = [prompt("Why is the tax wrong?"), edit(status="denied")]
    reason = prompt("don't use 2, use 3", mid_turn=True)
    assert found(*asked, reason, edit(new="a = 3"), reply("Changed."))[0][1] == "misread"


def test_a_complaint_stays_when_only_a_detail_of_it_is_taken_back():
    objected = [*DONE, prompt("That doesn't work."), reply("Which page?")]
    assert found(*objected, prompt("My bad, the other page. It still fails."), *MENDED) != []
    assert found(*objected, prompt("Never mind, I'll do it myself."), reply("Ok.")) != []


def test_a_failure_that_is_reported_beside_a_question_about_other_places_counts():
    assert found(*DONE, prompt("It crashes, does this fail elsewhere too?"), *MENDED) != []
    assert found(*DONE, prompt("It fails on the other pages too."), *MENDED) != []


def test_a_remark_below_a_long_paste_is_read():
    log = "GET /invoice/7 200 total=0\n" * 20
    assert found(*DONE, prompt(log + "that's not what I asked for"), reply("Ok.")) != []
    assert found(*DONE, prompt(log), reply("Ok.")) == []


def test_a_link_to_a_ci_run_needs_no_words():
    def after(link):
        return found(*DONE, prompt(f"https://github.com/acme/shop/{link}"), *looked, *MENDED)

    looked = [reply("I see the problem.")]
    assert after("actions/runs/7") == [(1, "not_working", 3, 4, 2)]
    assert after("issues/7") == []


def test_a_check_that_fails_and_then_passes_unchanged_finds_no_fault():
    again = [failing(), passing(), edit(old="a = 2", new="a = 3"), reply("Changed.")]
    assert found(*DONE, prompt("Run the suite."), *again) == []
