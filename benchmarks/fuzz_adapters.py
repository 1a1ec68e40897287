"""Fuzz the way from bytes to a diagnosis with atheris (`pip install atheris`).

    fuzz_adapters.py SAMPLE_OR_FOLDER... [-max_total_time=300]

Random bytes rarely get past a JSON parser, so each input instead picks a sample and says which
of its values to replace, drop or swap. Anything but a diagnosis or an InputError is a fault.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rundebug"]):
    from rundebug.adapters import registry
    from rundebug.adapters.source import Source
    from rundebug.adapters.tools import describe
    from rundebug.core.diagnose import diagnose
    from rundebug.core.errors import InputError
    from rundebug.core.ingest import Ingest
    from rundebug.core.model import Keep, Run
    from rundebug.core.redact import Redactor

LARGEST_SAMPLE = 150_000
ODD = [None, True, -1, 0, 2**70, 1.5, float("nan"), "", "{", "[]", "\udc80", [], [None], {}, [{}]]


def slots(value):
    """Every (container, key) inside a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


def mutated(sample, choices):
    records = json.loads(sample)
    places = list(slots(records))
    for _ in range(choices.ConsumeIntInRange(1, 30)):
        (container, key), (other, other_key) = (choices.PickValueInList(places) for _ in "ab")
        replacements = [*ODD, other[other_key], choices.ConsumeUnicode(12)]
        container[key] = json.loads(json.dumps(choices.PickValueInList(replacements)))
    return "\n".join(map(json.dumps, records)).encode()


def explain(content):
    source = Source(content)
    name, adapter = registry.choose(source)
    ingest = Ingest(name, Keep.METADATA, Redactor(), describe)
    steps = [step for item in adapter.read(source) for step in ingest.add(item)] + ingest.close()
    if steps:
        diagnose(Run("fuzz", "", ingest.header(), tuple(steps)), wrong=True)


def samples_in(paths):
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and file.stat().st_size < LARGEST_SAMPLE:
                with suppress(InputError):
                    registry.choose(source := Source(file))
                    yield json.dumps([record.value for record in source.records()])


def main():
    flags = [word for word in sys.argv if word.startswith("-")]
    samples = list(samples_in(Path(word) for word in sys.argv[1:] if word not in flags))

    def one(data):
        choices = atheris.FuzzedDataProvider(data)
        with suppress(InputError):
            explain(mutated(choices.PickValueInList(samples), choices))

    atheris.Setup([sys.argv[0], "-len_control=0", "-max_len=512", *flags], one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
