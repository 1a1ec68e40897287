from rundebug.core.usage.timing import elapsed, model_waits
from support.runs import event, prompt, reply, run_of, shell


def test_a_note_written_while_idle_does_not_lengthen_a_turn():
    run = run_of(prompt(time=100), reply(time=104), event("note", text="/model", time=9000))
    assert elapsed(run.steps) == 4


def test_the_wait_for_the_model_starts_when_the_last_call_ended():
    slow = shell("make", time=103)
    slow["result"]["time"] = 160
    assert model_waits(run_of(prompt(time=100), slow, reply(time=162))) == {2: 3, 3: 2}
