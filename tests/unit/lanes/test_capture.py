import json
import secrets
import threading
from collections import Counter
from types import SimpleNamespace

import pytest

from rundebug import Status
from rundebug.core import settings
from rundebug.core.normalize import private_key
from rundebug.lanes.capture import HOOKS, Capture, HookCall
from rundebug.lanes.capture.runs import Recorder, Recording
from support.stored import changes_of

DONE = json.dumps({"output": "", "exit_code": 0})
USAGE = {"input_tokens": 100, "output_tokens": 10, "cache_read_tokens": 50}


def turn_on(workbench, keep="full", on=True):
    settings.save(workbench.home, settings.Settings(keep=keep, lanes=settings.Lanes(capture=on)))


class Chat:
    """Fires hooks in Hermes's order, at a recorder that stores each at once."""

    def __init__(self, workbench, session="main-session", recorder=None):
        self.workbench, self.recorder = workbench, recorder or Recorder()
        self.ids = {"session_id": session, "turn_id": f"{session}:1"}
        self.history, self.time = [], 1_780_000_000

    def fire(self, hook, **payload):
        self.time += 1
        payload = {**self.ids, "conversation_history": list(self.history), **payload}
        kept = {key: payload.get(key) for key in HOOKS[hook]}
        self.recorder.write(
            [HookCall(hook, self.time, self.workbench.home, kept)], Counter(), False
        )

    def ask(self, text="Fix the bug."):
        self.history.append({"role": "user", "content": text})
        self.fire("pre_llm_call", user_message=text)

    def answer(self, text=None, tool=None):
        self.fire("pre_api_request")
        calls = [SimpleNamespace(name=tool)] if tool else None
        reply = SimpleNamespace(content=text, tool_calls=calls)
        said = {"assistant_message": reply, "usage": USAGE, "api_duration": 2.5}
        self.fire("post_api_request", finish_reason="stop", **said)
        call = {"id": "call_0", "function": {"name": tool, "arguments": "{}"}}
        self.history.append({"role": "assistant", "content": text, "tool_calls": tool and [call]})

    def start(self, tool="terminal", **arguments):
        self.answer("Trying.", tool)
        self.fire("pre_tool_call", tool_call_id="call_0", tool_name=tool, args=arguments)

    def finish(self, result=DONE, status="ok"):
        self.fire("post_tool_call", tool_call_id="call_0", result=result, status=status)
        self.history.append({"role": "tool", "tool_call_id": "call_0", "content": result})

    def fail(self, tries, retryable=True):
        self.fire("pre_api_request")
        counts = {"retry_count": tries - 1, "max_retries": 3, "retryable": retryable}
        self.fire("api_request_error", error={"message": "HTTP 429: slow down"}, **counts)

    @property
    def run(self):
        return self.workbench.load("last", text=True)

    @property
    def kinds(self):
        return " ".join(step.kind for step in self.run.steps)

    @property
    def gaps(self):
        return [gap.kind for gap in self.run.header.gaps]


@pytest.fixture
def chat(workbench):
    turn_on(workbench)
    chat = Chat(workbench)
    chat.ask()
    return chat


def test_a_turn_is_stored_with_its_real_durations_and_usage(chat):
    chat.start(command="make")
    chat.fire("pre_approval_request", description="recursive delete")
    chat.fire("post_approval_response", choice="deny")
    chat.finish(status="blocked")
    chat.answer("I may not.")
    chat.fire("post_llm_call")
    chat.fire("on_session_end", completed=True)

    assert (chat.kinds, chat.gaps) == ("prompt call note note reply end", [])
    call = chat.run.steps[1]
    assert (call.body.text, call.status, call.seconds) == ("Trying.", Status.DENIED, 3)
    charges = [(each.step, each.tokens.input, each.seconds) for each in chat.run.header.charges]
    assert charges == [(2, 150, 2.5), (5, 150, 2.5)]


def test_a_call_in_flight_is_readable_and_the_run_says_that_it_is_open(chat):
    chat.start(command="sleep 600")
    assert (chat.run.steps[-1].line, chat.run.steps[-1].status) == ("sleep 600", Status.MISSING)
    assert chat.gaps == ["capture_open"]
    chat.finish()
    assert [step.status for step in chat.run.steps] == [None, Status.OK]


def test_each_retry_is_a_step_and_the_last_is_the_error(chat):
    for tries in (1, 2, 3):
        chat.fail(tries)
    assert (chat.kinds, chat.gaps) == ("prompt retry retry error", [])


@pytest.mark.parametrize("how", ["next prompt", "finalize", "exit"])
def test_a_failure_that_is_never_tried_again_ended_its_turn(chat, how):
    chat.fail(1)
    if how == "next prompt":
        chat.ask("Hello?")
    elif how == "finalize":
        chat.fire("on_session_finalize")
    else:
        chat.recorder.write([], Counter(), leaving=True)
    assert chat.kinds.startswith("prompt retry error")
    assert chat.run.steps[2].body.text == "HTTP 429: slow down"


def test_what_no_hook_reports_is_read_from_the_history(chat):
    chat.answer(tool="rename")
    chat.history.append({"role": "tool", "tool_call_id": "call_0", "content": "Error: no tool"})
    chat.fire("pre_api_request")
    chat.history.append({"role": "assistant", "content": "Cut o", "finish_reason": "length"})
    chat.history.append({"role": "user", "content": "Go on."})
    chat.fail(1)
    chat.history[:] = [{"role": "user", "content": "[CONTEXT COMPACTION] So far..."}]
    chat.answer(tool="refactor")
    chat.fire("on_session_finalize")

    assert chat.kinds == "prompt call reply note retry compaction error"
    assert (chat.run.steps[1].status, chat.run.steps[2].stop) == (Status.ERROR, "length")


def test_a_call_that_no_hook_timed_joins_its_reply_and_has_no_duration(chat):
    chat.answer("Renaming.", "rename")
    chat.history.append({"role": "tool", "tool_call_id": "call_0", "content": "Error: no tool"})
    chat.fire("pre_api_request")
    _, call = chat.run.steps
    assert (call.body.text, call.status, call.seconds) == ("Renaming.", Status.ERROR, None)


def test_a_turn_that_ends_on_an_unreported_request_says_so(chat, workbench):
    chat.answer(tool="rename")
    chat.history.append({"role": "tool", "tool_call_id": "call_0", "content": "Error: no tool"})
    chat.fire("pre_api_request")
    chat.history.append({"role": "assistant", "content": "Cut o", "finish_reason": "length"})
    chat.history.append({"role": "user", "content": "Go on."})
    chat.fire("pre_api_request")
    chat.fire("on_session_finalize")
    diagnosis = workbench.explain("last")
    assert (diagnosis.hypotheses[0].kind, chat.gaps) == ("cut_off", ["unreported_request"])
    assert diagnosis.totals.lower_bound


def test_an_approval_can_be_read_at_the_default_level(workbench):
    turn_on(workbench, keep="evidence")
    chat = Chat(workbench)
    chat.ask()
    chat.fire("post_approval_response", choice="deny")
    assert chat.run.steps[-1].quote == "Approval answered: deny"


def test_a_subagent_is_part_of_its_parents_run(chat, workbench):
    chat.start("delegate_task", goal="Look.")
    chat.fire("subagent_start", parent_session_id="main-session", child_session_id="child-session")
    child = Chat(workbench, "child-session", chat.recorder)
    child.ask("Look.")
    chat.fire("subagent_stop", child_session_id="child-session", child_status="timeout")
    steps = [(step.kind, step.agent, step.parent) for step in chat.run.steps[2:]]
    assert steps == [("prompt", 1, 2), ("limit", 1, 2)]
    assert chat.run.session.identity == private_key("hermes", "main-session")


def test_a_resumed_session_begins_with_its_history(chat, workbench):
    chat.answer("Fixed.")
    resumed = Chat(workbench)
    resumed.history = chat.history
    resumed.ask("Thanks.")
    assert resumed.kinds == "prompt reply prompt"
    assert "joined_late" in resumed.gaps
    assert workbench.explain("last").totals.lower_bound


def test_a_call_left_open_by_a_kill_does_not_take_a_later_result(chat, workbench):
    chat.start(command="sleep 600")
    resumed = Chat(workbench)
    resumed.history = chat.history
    resumed.ask("Go on.")
    resumed.start(command="ls")
    resumed.fire("on_session_end", interrupted=True)
    resumed.ask("Again.")
    resumed.start(command="ls")
    resumed.finish()
    statuses = [step.status for step in resumed.run.steps if step.tool]
    assert statuses == [Status.MISSING, Status.MISSING, Status.OK]
    assert resumed.kinds == "prompt call prompt call interrupt prompt call"


def test_the_agents_own_arguments_are_never_changed(chat):
    arguments = {"merge": True, "todos": []}
    chat.answer(tool="todo")
    chat.fire("pre_tool_call", tool_call_id="call_0", tool_name="todo", args=arguments)
    chat.finish(json.dumps({"todos": [{"content": "Test", "status": "pending"}]}))
    assert arguments == {"merge": True, "todos": []}


def test_a_payload_of_another_shape_costs_one_event_and_is_a_gap(chat):
    chat.fire("post_api_request", assistant_message=7)
    chat.answer("Fixed.")
    assert chat.kinds == "prompt reply"
    assert "dropped_events" in chat.gaps


def test_a_change_of_the_settings_takes_effect_at_once(chat, workbench):
    turn_on(workbench, on=False)
    chat.answer("Not recorded.")
    assert chat.kinds == "prompt"
    turn_on(workbench, keep="metadata")
    chat.ask("Private.")
    assert len(workbench.store.ids()) == 2
    assert not any(step.body for step in chat.run.steps)


def test_capture_goes_on_after_its_run_is_deleted(chat, workbench):
    workbench.store.delete(workbench.store.ids())
    chat.answer("Fixed.")
    chat.ask("Thanks.")
    assert chat.kinds == "prompt reply prompt"


def test_a_stuck_store_holds_up_no_hook_and_what_is_dropped_is_a_gap(workbench, monkeypatch):
    entered, released, save = threading.Event(), threading.Event(), Recording.save

    def stuck(recording):
        entered.set()
        released.wait()
        save(recording)

    turn_on(workbench)
    monkeypatch.setattr(Recording, "save", stuck)
    monkeypatch.setattr("rundebug.lanes.capture.QUEUE_SIZE", 3)
    hooks = Capture(lambda: workbench.home)
    ask = hooks.callback("pre_llm_call")
    ask(session_id="main-session", user_message="First.")
    assert entered.wait(60)
    assert [ask(session_id="main-session", user_message="More.") for _ in range(10)] == [None] * 10
    released.set()
    hooks.flush()

    run = workbench.load("last")
    assert len(run.steps) == 4
    assert "dropped 7 " in run.header.gaps[-1].statement


def test_callbacks_swallow_their_faults():
    assert Capture(lambda: 1 / 0).callback("pre_tool_call")(unknown=object()) is None


def test_the_hosts_review_is_billed_but_is_no_step(workbench):
    turn_on(workbench)
    chat = Chat(workbench)
    review = Chat(workbench, recorder=chat.recorder)
    review.ids["turn_id"] = "main-session:review"
    chat.ask()
    review.ask("Look back.\n\nYou can only call memory and skill management tools. Others fail.")
    chat.answer("Done.")
    review.answer("Nothing to save.")
    review.fire("on_session_end", completed=True)
    assert [step.body.text for step in chat.run.steps] == ["Fix the bug.", "Done."]
    assert [charge.purpose for charge in chat.run.header.charges] == [None, "other"]


def test_a_threads_name_decides_nothing(workbench):
    turn_on(workbench)
    hooks = Capture(lambda: workbench.home)
    said = {
        "session_id": "main-session",
        "turn_id": "1",
        "user_message": "Review the conversation.",
    }
    asked = threading.Thread(target=hooks.callback("pre_llm_call"), kwargs=said, name="bg-review")
    asked.start()
    asked.join()
    hooks.flush()
    assert len(workbench.store.ids()) == 1


def test_a_password_that_only_a_script_s_call_labels_is_hidden(chat):
    password = "plum" + "-orchard-77"
    chat.fire("post_tool_call", tool_name="read_file", result=f"DB_PASSWORD={password}")
    chat.answer(f"It refused {password} twice.")
    chat.fire("on_session_end", completed=True)
    assert chat.run.steps[-2].body.text.startswith("It refused [REDACTED:")


def test_a_line_loses_its_digest_when_a_secret_in_it_is_learned_later(workbench):
    turn_on(workbench, "evidence")
    chat, password = Chat(workbench), secrets.token_hex(10)
    line = f"connect('{password}')"
    chat.ask()
    chat.start("write_file", path="app.py", content=f"{line}\nload_rates()\n")
    chat.finish("{}")
    chat.answer("Written.")
    assert changes_of(workbench.store, line)
    chat.ask(f"Keep DB_PASSWORD={password} out of the code.")
    assert not changes_of(workbench.store, line)
    assert changes_of(workbench.store, "load_rates()") == [(chat.run.step_keys[1], "app.py", 1, 1)]
