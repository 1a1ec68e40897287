import pytest

from rundebug import Kind, Record
from rundebug.adapters.shared.values import as_time
from rundebug.core.model import Place


def test_an_inner_object_has_its_own_place_and_the_time_of_its_record():
    value = {"at": 1_800_000_000, "message": {"parts": ["stray", {"text": "Go"}]}}
    (part,) = Record(value, 7, "/2", "subagent-1").timed("at").children("message", "parts")
    event = part.event(Kind.PROMPT, part.text("text"))
    assert event.place == Place(7, "/2/message/parts/1", "subagent-1")
    assert (event.text, event.time) == ("Go", 1_800_000_000)


@pytest.mark.parametrize("wrong", [None, True, 1.5, [7]])
def test_a_value_of_the_wrong_type_is_absent(wrong):
    record = Record({"key": wrong}, 1)
    assert record.string("key") is record.integer("key") is record.get("key", "inner") is None
    assert record.children("key") == []
    assert record.child("key").value == {}


@pytest.mark.parametrize("written", [1_800_000_000, 1_800_000_000_000, "2027-01-15T08:00:00Z"])
def test_a_time_is_seconds_milliseconds_or_iso_8601(written):
    assert as_time(written) == 1_800_000_000
