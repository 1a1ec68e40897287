"""What a harness, an editor or an extension puts in the person's place is a note."""

import json

import pytest

from rundebug.adapters.files import open_file
from rundebug.core.model import Event, Kind

TYPED = "Add VAT to the invoice."
TABS = "## Open tabs:\n- failed.log: logs/failed.log\n- tax.py: src/tax.py"
DETAILS = "<environment_details>\n# Problems\nerror: it still fails\n</environment_details>"
ALONE = [
    DETAILS,
    TABS,
    "<ide_selection>raise Error('still broken')</ide_selection>",
    "<budget_notice>80% is used. Do not start new work.</budget_notice>",
    "[BUDGET WARNING: 3 iterations are left. Stop and answer.]",
    "Token budget: 4,000 of 200,000 left",
    "Continue working toward the active thread goal.\n\nTokens used: 9",
]
WRAPPED = [
    *(f"{added}\n\n{TYPED}" for added in ALONE[:-1]),
    *(f"{TYPED}\n\n{added}" for added in ALONE[:-1]),
    f"# Context from my IDE setup:\n\n{TABS}\n\n## My request for Codex:\n{TYPED}",
    f"<context>\nIt failed.\n</context>\n<userRequest>\n{TYPED}\n</userRequest>",
]
THEIR_OWN = [
    "<div>Total</div> is not centred.",
    "# Plan\n\n## Environment\nPython 3.12\n\n<user_input>\nis a tag of ours\n</user_input>",
    "<error_log>\nKeyError: 'vat'\n</error_log>",
    f"Parse this:\n```\n{DETAILS}\n```",
    f"The parser gets\n{DETAILS}\nand drops it.",
    "Why is <environment_details> never closed?",
    "Budget: 500 euros. Find a flight.",
]


def openai(text):
    return [
        {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "Ok"}]}
    ]


def codex(text):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    return [
        {"type": "session_meta", "payload": {"id": "1", "cwd": "/shop"}},
        {"type": "response_item", "payload": said},
    ]


def claude(text):
    message = {"role": "user", "content": text}
    return [{"type": "user", "uuid": "1", "parentUuid": None, "sessionId": "1", "message": message}]


@pytest.fixture(params=[openai, codex, claude])
def read(request, tmp_path):
    def texts(text):
        path = tmp_path / "trace.jsonl"
        path.write_text("\n".join(map(json.dumps, request.param(text))))
        items = open_file(path, request.param.__name__, False).items()
        events = [item for item in items if isinstance(item, Event)]
        return [[e.text for e in events if e.kind is kind] for kind in (Kind.PROMPT, Kind.NOTE)]

    return texts


@pytest.mark.parametrize("text", ALONE)
def test_added_text_alone_is_no_prompt(read, text):
    assert read(text) == [[], [text]]


@pytest.mark.parametrize("text", WRAPPED)
def test_what_they_typed_is_taken_out_of_it(read, text):
    prompts, [note] = read(text)
    assert prompts == [TYPED]
    assert TYPED not in note


@pytest.mark.parametrize("read", [openai, claude], indirect=True)
@pytest.mark.parametrize("text", THEIR_OWN)
def test_their_own_tags_and_headings_stay(read, text):
    assert read(text) == [[text], []]
