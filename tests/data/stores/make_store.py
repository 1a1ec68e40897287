"""Keep a store made by this version, which every later version must open.

    python tests/data/stores/make_store.py [FOLDER]

Run it once for each release; FOLDER defaults to the version.
The folders of earlier releases never change.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from rundebug import __version__
from rundebug.adapters.files import open_file
from rundebug.bulk import scan
from rundebug.bulk.jobs import Job, Workers
from rundebug.core import settings
from rundebug.core.model import Experiment, Review, ReviewedIncident
from rundebug.core.normalize import private_key
from rundebug.core.store import FromCapture, NewRecords, encode_step
from rundebug.policy import Policy
from rundebug.workbench import Workbench

HERE = Path(__file__).parent
TRACES = HERE.parent / "hermes" / "traces"
KEPT = {"false_success": "full", "latent_edit": "evidence", "subagent_failed": "metadata"}


def describe(run):
    return {
        "digest": run.digest,
        "keep": run.header.keep,
        "steps": len(run.steps),
        "bodies": sum(step.body is not None for step in run.steps),
        "failures": [step.number for step in run.steps if step.facts.failure],
        "checks": [step.number for step in run.steps if step.facts.check],
        "charges": len(run.header.charges),
        "experiments": len(run.experiments),
    }


def by_a_model(workbench, run_id):
    incidents = workbench.explain(run_id).incidents
    return [[each.turn, each.by, each.evidence[0].step] for each in incidents if each.by != "rules"]


def line_digests(workbench):
    with workbench.store.database.reading() as db:
        return sorted(digest for (digest,) in db.execute("select digest from changed_lines"))


def scanned(workbench, name):
    """The run of a trace that is stored as a scan stores a session."""
    job = Job(name, 0, partial(open_file, TRACES / f"{name}.jsonl", None, False))
    session = scan.Session("hermes", private_key("hermes", name), "stamp", 0, None, job, name)
    policy = Policy(workbench.settings.scan_keep, workbench.settings.redact)
    [outcome] = scan.update(workbench.store, [session], policy, Workers(), lambda share: None)
    return outcome.run_id


def main():
    home = HERE / (sys.argv[1] if sys.argv[1:] else __version__)
    shutil.rmtree(home, ignore_errors=True)
    workbench = Workbench(home)
    store = workbench.store
    settings.save(home, settings.Settings(lanes=settings.Lanes(sandbox=True)))
    for name, keep in KEPT.items():
        workbench.import_file(TRACES / f"{name}.jsonl", keep=keep)

    first, second, _ = (store.load(run_id, text=True) for run_id in store.ids())
    store.add_to(second, Experiment("pytest", "It passes with every edit applied."))
    started = NewRecords.of(replace(first, steps=first.steps[:2]))
    store.save(FromCapture(None), [started._replace(provisional=[encode_step(first.steps[2])])])
    workbench.summaries()
    deleted, current = scanned(workbench, "ok_tdd"), scanned(workbench, "false_success")
    store.delete([deleted])
    reviewed = store.load(current)
    incident = ReviewedIncident("incomplete", len(reviewed.steps), None, "A part was left out.")
    store.add_to(reviewed, Review("a model", 1, len(reviewed.steps), (incident,)))

    dismissed = workbench.explain(second.id).incidents[0].turn
    workbench.dismiss_incident(second.id, dismissed)

    runs = {run_id: describe(store.load(run_id, text=True)) for run_id in store.ids()}
    expected = {"runs": runs, "deleted": deleted, "scanned": [deleted, current]}
    expected["reviewed"] = {current: by_a_model(workbench, current)}
    expected["dismissed"] = {second.id: [dismissed]}
    expected["line_digests"] = line_digests(workbench)
    (home / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
