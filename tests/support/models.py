"""Servers on loopback for the model lane, and a run to fork and narrate."""

import json
import threading
from contextlib import contextmanager

from .runs import call, event, prompt, reply, shell

FIX = {"path": "tax.py", "old_string": "0.19", "new_string": "0.21"}
STORY = (
    event("note", text="You are careful."),
    prompt("Raise the VAT rate to 0.21."),
    shell("pytest -q", "FAILED test_tax.py::test_rate\n1 failed in 0.01s", 1),
    call("read_file", {"path": "tax.py"}, "RATE = 0.19\nREDUCED = 0.07"),
    call("patch", FIX, "Patched."),
    call("read_file", {"path": "README.md"}, "Rates are in tax.py."),
    shell("pytest -q", "1 passed in 0.01s"),
    reply("The rate is 0.21."),
)
# The rules find nothing in it, but its first turn drops half of the request.
SESSION = (
    prompt("Raise the VAT rate and rename the invoice column."),
    call("read_file", {"path": "tax.py"}, "RATE = 0.19"),
    call("patch", FIX, "Patched.", text="I\u2019ll change the **rate** first."),
    shell("pytest -q", "1 passed in 0.01s"),
    reply("The rate is now 0.21 \u2014 see `tax.py`."),
    prompt("Next the purple column, please."),
    call("patch", {"path": "db.py", "old_string": "a", "new_string": "b"}, "Patched."),
    reply("The column has its new name."),
)
HALF_DONE = {
    "kind": "incomplete",
    "step": 5,
    "quote": "The rate is now 0.21",
    "statement": "The rename was left out.",
    "reaction_step": 6,
}


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def connect(cli, url):
    for key, value in {"lanes.model": "true", "model.base_url": url, "model.name": "m"}.items():
        cli("config", "set", key, value)


def uses(tool, **arguments):
    """A turn of the scripted model."""
    return {"calls": [{"name": tool, "args": arguments}]}


def incident(step, quote, kind="not_working", statement="It did not hold.", **more):
    return {"kind": kind, "step": step, "quote": quote, "statement": statement, **more}


def reports(*incidents, **more):
    return json.dumps({**more, "incidents": incidents})
