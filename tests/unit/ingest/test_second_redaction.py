"""What a run's texts teach the redactor, at import and when the run is shared."""

import pytest
from msgspec.structs import replace

from rundebug.core.ingest.second_redaction import redact_again
from rundebug.core.ingest.withheld import at_level
from rundebug.core.model import About, Event, Keep, Kind, Place, Run
from rundebug.core.redact import Redactor
from support import DATA
from support.stored import HEADER, said


def test_a_label_that_ends_one_quote_does_not_hide_the_start_of_the_next():
    quotes = {"announces": "Let us see if they pass:", "says": "Splendid! All is well."}
    step = replace(said(1, "Splendid! All is well."), quotes=quotes)
    assert redact_again(Run("", "", HEADER, (step,)), Redactor()).steps == (step,)


def test_the_working_folder_alone_names_the_account(workbench):
    items = [About(folder="/home/ilka/shop"), Event(Kind.REPLY, Place(1), text="See ilka/fix.")]
    [run_id] = workbench.add(lambda: items, "v1", "full")
    assert workbench.load(run_id, text=True).steps[0].body.text == "See [REDACTED:user#1]/fix."


@pytest.mark.parametrize("keep", [Keep.METADATA, Keep.EVIDENCE, Keep.EXCERPTS])
def test_a_run_that_is_lowered_has_the_steps_of_an_import_at_that_level(workbench, keep):
    trace = DATA.parent.parent / "examples" / "session.jsonl"
    full, lower = (workbench.load(*workbench.import_file(trace, keep=at)) for at in ("full", keep))
    lowered = at_level(full, keep)
    assert (lowered.steps, lowered.session) == (lower.steps, lower.session)
    assert lowered.header.keep is keep
