"""Fuzz the redactor with atheris (`pip install atheris`).

    PYTHONPATH=tests python benchmarks/fuzz_redactor.py [-max_total_time=300]

Each input splices reported leaks, punctuation and its own bytes. It is a fault if a detector
fails, if a second redaction changes the text, or if a provider's token in the text survives.
"""

import sys

import atheris

with atheris.instrument_imports(include=["rundebug"]):
    from rundebug.core.model import Excerpt
    from rundebug.core.redact import Redactor, clean, detector  # noqa: F401

from support import leaks
from support.plant_secrets import Dice, with_crc

DICE = Dice(0)
CASES = [leaks.fill(case, DICE)[0] for subject in leaks.subjects().values() for case in subject]
GLUE = [*" \n\t\"'`=:\\%,@|()é密", "\\n", "%C3", "\\xe2", "[REDACTED:token#1]", "[REDACTED:"]
TOKEN = with_crc("gh", "p_")(DICE)


def piece(choices):
    case = choices.PickValueInList(CASES)
    cut = choices.ConsumeIntInRange(0, len(case))
    own = choices.ConsumeUnicode(choices.ConsumeIntInRange(0, 6))
    return choices.PickValueInList(
        [case, case[:cut], case[cut:], own, choices.PickValueInList(GLUE)]
    )


def redacted(text):
    redactor = Redactor()
    redactor.learn(text)
    result = redactor.text(text)
    assert not redactor.failures, f"a detector failed on {text!r}"
    return result


def one(data):
    choices = atheris.FuzzedDataProvider(data)
    before, after = (clean("".join(piece(choices) for _ in range(3))) for _ in "ab")
    once = redacted(text := before + after)
    assert redacted(once) == once, f"a second redaction changed {text!r}"

    redactor, limit = Redactor(), choices.ConsumeIntInRange(1, 200)
    quote = redactor.excerpt(Excerpt(text, len(before)), limit)
    assert not redactor.failures, f"a detector failed on a quote of {text!r}"
    assert len(quote) <= limit

    shown = redacted(text := f"{before} {TOKEN.value} {after}")
    assert TOKEN.parts[0][:12] not in shown, f"the token survived in {text!r}"


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-len_control=0", "-max_len=128", *sys.argv[1:]], one)
    atheris.Fuzz()
