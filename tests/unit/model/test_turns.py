from support.runs import call, event, prompt, reply, run_of


def shape(run):
    return [[(step.number, turn.depths[step.agent]) for step in turn.steps] for turn in run.turns]


def test_a_prompt_opens_a_turn_once_the_last_one_was_answered():
    run = run_of(event("note", text="System."), prompt(), prompt(), reply(), prompt(), reply())
    assert [[step.number for step in turn.steps] for turn in run.turns] == [[1, 2, 3, 4], [5, 6]]


def test_a_subagent_recorded_later_sits_under_its_call_and_in_its_turn():
    run = run_of(
        prompt(),
        call("Task", call_id="a"),
        reply(),
        prompt(),
        reply(),
        prompt(agent="child", parent_call="a"),
        call("Task", call_id="b", agent="child", parent_call="a"),
        reply(agent="child", parent_call="a"),
        reply(agent="grandchild", parent_call="b"),
    )
    assert shape(run) == [
        [(1, 0), (2, 0), (6, 1), (7, 1), (9, 2), (8, 1), (3, 0)],
        [(4, 0), (5, 0)],
    ]


def test_a_subagent_whose_call_is_unknown_stays_where_it_was_recorded():
    run = run_of(prompt(), prompt(agent="child"), reply())
    assert shape(run) == [[(1, 0), (2, 1), (3, 0)]]
