"""Fit the weights in core/diagnose/signals.py, and score them on unseen repositories.

    python benchmarks/fit_incidents.py [--corpus DIR] [--without REPOSITORY ...] [--store DIR] [-v]

It is a logistic regression over turns. There are few labels, so each weight is drawn towards what
the signal is believed to be worth. A doubtful label counts as a fraction of an incident. The
threshold is the lowest that accuses no more than a set share of the fine turns.
"""

import argparse
import json
import lzma
import tempfile
from bisect import bisect
from pathlib import Path
from typing import NamedTuple

import digest
import numpy as np

from rundebug.core.diagnose import apply_rules
from rundebug.core.diagnose.incidents import contexts, incident_of
from rundebug.core.diagnose.index import Index
from rundebug.core.diagnose.signals import EVIDENCE, WEIGHTS, signals_of
from rundebug.workbench import Workbench

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
# What a signal is worth before any fitting. Other evidence starts at 0.8, a circumstance at 0.
BELIEFS = {
    4.0: "harness_fails rule_fires",
    3.0: "corrects stuck",
    2.0: "pushes_on pastes_error later_check_fails",
    1.5: "gives_reason rejects_call pastes_failed_check reports_failure repeats_request"
    " objects admits_mistake undoes says_still links_ci_run",
    0.8: "hesitates interrupts",
}
PULL = 4.0  # towards those beliefs
DOUBTFUL = 0.3
ACCUSED = 0.026


class Row(NamedTuple):
    """One turn, and what accusing it would score."""

    repository: str
    found: dict
    turn: tuple
    label: dict | None
    right_step: bool
    statement: str


def rows_of(name, labels, corpus, workbench, scratch):
    path, copy = corpus / "sessions" / name, scratch / "session.jsonl"
    copy.write_bytes(lzma.decompress(path.read_bytes()))
    run = workbench.load(workbench.import_file(copy)[-1])
    index, starts = Index(run), [0, *digest.turn_starts(path)]
    by_turn = {label["turn"]: label for label in labels}
    by_reaction = {label["reaction"]: label for label in labels if label["reaction"]}
    for context in contexts(index, apply_rules(index)[0]):
        found = signals_of(context)
        incident = incident_of(context, found)
        line, reaction = incident.evidence[0].line, incident.reaction
        turn = starts[bisect(starts, line) - 1]
        label = by_turn.get(turn) or by_reaction.get(reaction and reaction.line)
        right = bool(label and line in label["lines"])
        key = name, label["turn"] if label else turn
        yield Row(name.split("/")[0], found, key, label, right, incident.statement)


def believed(signal):
    stated = (worth for worth, names in BELIEFS.items() if signal.__name__ in names.split())
    return next(stated, 0.8 if signal in EVIDENCE else 0.0)


def fit(rows):
    """The weights and the threshold."""
    x = np.array([[1, *(signal in row.found for signal in WEIGHTS)] for row in rows], float)
    y = np.array([row.label is not None for row in rows], float)
    share = np.array([DOUBTFUL if row.label and not row.label["clear"] else 1 for row in rows])
    start = np.array([-2.5, *map(believed, WEIGHTS)])
    pull, b = np.array([0] + [PULL] * len(WEIGHTS)), start.copy()
    for _ in range(5000):
        b += 0.003 * (x.T @ (share * (y - 1 / (1 + np.exp(-x @ b)))) - pull * (b - start))
    weights = dict(zip(WEIGHTS, b[1:].round(2).tolist(), strict=True))
    fine = sorted((points(row, weights) for row in rows if not row.label), reverse=True)
    return weights, round(fine[int(ACCUSED * len(fine))] + 0.005, 3)


def points(row, weights):
    return sum(weights[signal] for signal in row.found) if EVIDENCE.keys() & row.found else 0


def accused(rows, weights, threshold):
    return [row for row in rows if points(row, weights) >= threshold]


def report(name, chosen, rows, incidents):
    found = {row.turn: row for row in reversed(chosen) if row.label and row.label["clear"]}
    false = {row.turn for row in chosen if not row.label}
    fine = {row.turn for row in rows if not row.label}
    right = sum(row.right_step for row in found.values())
    print(
        f"{name:<28} found {len(found)} of {incidents}, right step {right}, "
        f"accused {len(false)} of {len(fine)} fine turns"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    parser.add_argument("--without", nargs="*", default=[])
    parser.add_argument("--store", type=Path, help="keeps the imported sessions for the next time")
    parser.add_argument("-v", "--verbose", action="store_true")
    args = parser.parse_args()
    sessions = json.loads((args.corpus / "sessions/labels.json").read_bytes())["sessions"]
    sessions = {name: ls for name, ls in sessions.items() if name.split("/")[0] not in args.without}
    clear = [name.split("/")[0] for name, ls in sessions.items() for each in ls if each["clear"]]
    with tempfile.TemporaryDirectory() as folder:
        given = args.corpus, Workbench(args.store or Path(folder, "store")), Path(folder)
        rows = [row for item in sessions.items() for row in rows_of(*item, *given)]

    unseen = []
    for repository in sorted({row.repository for row in rows}):
        own = [row for row in rows if row.repository == repository]
        chosen = accused(own, *fit([row for row in rows if row.repository != repository]))
        report(f"{repository}, left out", chosen, own, clear.count(repository))
        unseen += chosen
    report("each left out in turn", unseen, rows, len(clear))
    weights, threshold = fit(rows)
    chosen = accused(rows, weights, threshold)
    report("fitted on all", chosen, rows, len(clear))
    print(*(f"    {signal.__name__}: {weight}," for signal, weight in weights.items()), sep="\n")
    print(f"THRESHOLD = {threshold}")
    for row in chosen if args.verbose else ():
        if not row.label:
            print("fine:", *row.turn, *(each.__name__ for each in row.found), "|", row.statement)


if __name__ == "__main__":
    main()
