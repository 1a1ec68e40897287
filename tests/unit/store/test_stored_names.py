"""The keys and values in stored JSON are the released format, whatever the code calls them."""

import json

import pytest
from msgspec import inspect

from rundebug.core.model import Experiment, Header, Step
from rundebug.core.store.upgrade import renamed_facts
from support import DATA

RELEASED = sorted((DATA / "stores").glob("names-*.json"))


def stored_names(kind, path):
    """`step.facts.check.ok` for each key, and `step.kind=call` for each value of an enum."""
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield f"{path}.{field.encode_name}"
            yield from stored_names(field.type, f"{path}.{field.encode_name}")
    elif isinstance(kind, inspect.EnumType):
        yield from (f"{path}={member.value}" for member in kind.cls)
    elif isinstance(kind, inspect.UnionType):
        for each in kind.types:
            yield from stored_names(each, path)
    elif isinstance(kind, inspect.VarTupleType):
        yield from stored_names(kind.item_type, path)


def current_names():
    records = {"step": Step, "header": Header, "experiment": Experiment}
    return {
        name
        for path, record in records.items()
        for name in stored_names(inspect.type_info(record), path)
    }


def name_today(name):
    path, sign, value = name.partition("=")
    if not path.startswith("step.facts."):
        return name
    keys = (next(iter(renamed_facts({key: None}))) for key in path.split("."))
    return ".".join(keys) + sign + value


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.stem)
def test_every_released_name_is_still_read(released):
    assert set(map(name_today, json.loads(released.read_text()))) - current_names() == set()
