"""How a run ended: errors, limits, cut-off and empty answers, and work left undone."""

import pytest

from rundebug.core.model import Kind
from support.diagnosed import alarm, diagnosed, edit, failing, findings, passing, read, todos, write
from support.runs import call, event, prompt, reply, shell

RATE_LIMITED = event("retry", text="HTTP 429: rate limit exceeded")
LOG = "a line of a log\n" * 4000


@pytest.mark.parametrize("kind", [Kind.RETRY, Kind.ERROR])
def test_a_record_that_ends_on_a_providers_error_has_failed(kind):
    diagnosis = diagnosed(prompt(), read("a.py"), event(kind, text="HTTP 401: invalid api key"))

    assert diagnosis.verdict == "failed"
    assert diagnosis.hypotheses[0].evidence[0].quote == "HTTP 401: invalid api key"


def test_the_error_that_tells_the_cause_is_cited_before_the_one_that_gives_up():
    gave_up = event("error", text="Giving up.")
    assert alarm(prompt(), RATE_LIMITED, gave_up) == ("failed", "provider_error", 2)


def test_a_retry_that_went_through_is_a_finding():
    assert findings(prompt("Hi"), RATE_LIMITED, reply("Hello.")) == {"provider_error": True}


def test_a_tool_whose_exception_ends_the_run_is_blamed_and_not_the_model():
    error = "ValueError: no such order"
    diagnosis = diagnosed(prompt(), call("refund", {}, error, "error"), event("error", text=error))

    assert "the refund call failed" in diagnosis.summary


def test_an_overflow_is_traced_to_the_results_that_filled_the_window():
    steps = [prompt(), read("a.py"), read("a.log", LOG), read("b.log", LOG + "b")]
    error = event("error", text="maximum context length is 32000 tokens")

    assert alarm(*steps, error) == ("failed", "context_overflow", 3)
    assert alarm(*steps) == ("unfinished", "context_overflow", 3)


def test_a_limit_stalls_the_run_unless_it_goes_on():
    steps = [prompt(), edit(), event("limit", text="max turns"), reply("Two are still to do.")]

    assert alarm(*steps) == ("stalled", "limit", 3)
    assert findings(*steps, prompt("Go on."), edit("b.py"), reply()) == {"limit": True}


def test_a_reply_is_cut_off_only_if_nothing_completes_it():
    steps = [prompt(), reply("The first", stop="length"), event("note", text="Continue.")]

    assert alarm(*steps, reply("and the", stop="length")) == ("failed", "cut_off", 2)
    assert alarm(*steps, reply("and the last.", stop="done")) is None


def test_a_refusal_has_failed():
    assert alarm(prompt(), reply("", stop="refusal")) == ("failed", "refusal", 2)


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (prompt("And the docs?"), "stopped_mid_turn"),
        (failing(), "stopped_mid_turn"),
        (shell("make backup", status="missing"), "stopped_mid_call"),
        (event("interrupt"), "interrupted"),
        (reply("Now let me run the tests."), "broken_promise"),
    ],
)
def test_a_record_that_just_stops_is_unfinished(last, kind):
    assert alarm(prompt(), edit(), last) == ("unfinished", kind, 3)


def test_the_cause_of_a_silence_is_a_gap_but_an_interrupt_explains_itself():
    def gaps(*last):
        return [gap.kind for gap in diagnosed(prompt(), edit(), *last).gaps]

    assert "cause" in gaps()
    assert "cause" not in gaps(event("interrupt"))


def test_a_turn_closed_without_a_word_has_failed():
    assert alarm(prompt(), edit(), event("end")) == ("failed", "empty_answer", 3)
    assert alarm(prompt(), edit(), reply("", stop="done")) == ("failed", "empty_answer", 3)
    assert alarm(prompt(), edit(), event("end", text="All set.")) is None


def test_ticking_off_the_list_after_the_summary_is_no_empty_answer():
    assert alarm(prompt(), edit(), reply(), todos("completed"), event("end")) is None


def test_an_empty_patch_is_traced_to_what_undid_the_change():
    steps = [prompt(), shell("python fix.py"), shell("git checkout src/tax.py"), passing()]
    submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff"

    assert alarm(*steps, shell(submit)) == ("failed", "empty_patch", 3)
    assert alarm(*steps, shell(submit, "diff --git a/x b/x")) is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I found the bug. Next I'll update the parser.", "broken_promise"),
        ("Gefunden. Jetzt passe ich den Parser an.", "broken_promise"),
        ('<tool_call>{"name": "patch"}</tool_call>', "unmade_call"),
        ("I've fixed the parser.", "did_nothing"),
        ("I could not work out how the parser is generated.", "gave_up"),
        ("The parser is right as it is. Shall I look at the lexer?", None),
        ("It is already fixed, so no change is needed.", None),
        ("If you like, I'll update the parser.", None),
        ("Let me know how it goes.", None),
    ],
)
def test_an_answer_that_leaves_the_work_undone(text, kind):
    found = alarm(prompt(), read("parser.py"), reply(text, stop="done"))
    assert found == (kind and ("failed", kind, 3))


def test_a_file_that_was_asked_for_must_be_written():
    asked = prompt("Count the hosts and save the result to out/hosts.json.")

    assert alarm(asked, shell("wc -l hosts"), reply()) == ("failed", "undelivered", 3)
    assert alarm(asked, write("out/hosts.json"), reply()) is None


def test_an_open_list_alarms_only_where_too_little_happened_since():
    listed = [prompt(), todos("completed", "pending", "pending")]

    assert alarm(*listed, edit(), reply("All done.")) == ("failed", "open_todos", 4)
    assert findings(*listed, edit(), edit("b.py"), reply("All done.")) == {"open_todos": False}


def test_trouble_retold_from_a_log_is_not_the_agents_own():
    steps = prompt("Write a summary of app.log."), read("app.log", "ERROR: killed")
    assert alarm(*steps, reply("The backup was killed and never finished.")) is None
    assert alarm(*steps, reply("I could not make sense of it.")) == ("failed", "gave_up", 3)
