import json

import pytest

from rundebug.adapters.records import repair_truncated


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ('{"m": [{"a": 1}, {"b": [{"c": 2}, {"d', {"m": [{"a": 1}]}),
        ('{"batches": [{"spans": [{"a": 1}, {', {"batches": [{"spans": [{"a": 1}]}]}),
        ('{"m": [{"a": 1}], "info": {"cost": 0.', {"m": [{"a": 1}]}),
        ('[{"a": "\\"}]"}, {"b": "}, {}\\', [{"a": '"}]'}]),
    ],
)
def test_the_cut_moves_back_to_the_last_whole_entry(text, whole):
    assert json.loads(repair_truncated(text)) == whole


@pytest.mark.parametrize("text", ['{"m": [{"a": ', "]}", ""])
def test_without_a_whole_entry_nothing_is_left(text):
    assert repair_truncated(text) == ""


def test_nesting_past_the_limit_is_given_up():
    assert repair_truncated('[{"a": 1}, ' + "[" * 1000) == ""
