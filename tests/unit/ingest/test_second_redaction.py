"""What a run's texts teach the redactor, at import and when the run is shared."""

from msgspec.structs import replace

from rundebug.core.ingest.second_redaction import redact_again
from rundebug.core.model import About, Event, Kind, Place, Run
from rundebug.core.redact import Redactor
from support.stored import HEADER, said


def test_a_label_that_ends_one_quote_does_not_hide_the_start_of_the_next():
    quotes = {"announces": "Let us see if they pass:", "says": "Splendid! All is well."}
    step = replace(said(1, "Splendid! All is well."), quotes=quotes)
    assert redact_again(Run("", "", HEADER, (step,)), Redactor()).steps == (step,)


def test_the_working_folder_alone_names_the_account(workbench):
    items = [About(folder="/home/ilka/shop"), Event(Kind.REPLY, Place(1), text="See ilka/fix.")]
    [run_id] = workbench.add(lambda: items, "v1", "full")
    assert workbench.load(run_id, text=True).steps[0].body.text == "See [REDACTED:user#1]/fix."
