"""How an incident is told: the same on the screen, in the report and on the page."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import words
from ..model import Citation, Confidence, Diagnosis, Incident, Kind, Run, Step, Verdict
from . import report


class Account(NamedTuple):
    """An incident, without what a hypothesis beside it already says."""

    incident: Incident
    rank: int | None  # of the hypothesis that cites the step where it went wrong
    statement: str
    citations: tuple[Citation, ...]  # where it went wrong, the reaction, then the rest
    mending: str

    def label(self, step: Step) -> str:
        """Who acted: "you", "agent" or a tool. A call that the person rejected is their act."""
        reaction = self.incident.reaction
        if step.kind is Kind.CALL and reaction and reaction.step == step.number:
            return "you rejected"
        if step.agent == 0 and step.kind in (Kind.PROMPT, Kind.INTERRUPT):
            return "you"
        quoted = (c for c in self.citations if c.step == step.number and report.is_said(step, c))
        return "agent" if step.kind is Kind.REPLY or any(quoted) else words.label(step)


def accounts(run: Run, diagnosis: Diagnosis) -> list[Account]:
    """In the order of their turns. A run of one turn has none that a hypothesis tells."""
    found = [_account(incident, diagnosis) for incident in diagnosis.incidents]
    return [account for account in found if len(run.turns) > 1 or not account.rank]


def follow_hypotheses(diagnosis: Diagnosis, told: Sequence[Account]) -> bool:
    """Incidents come first, unless the run ended badly or one of them refers to a hypothesis."""
    ended_badly = diagnosis.verdict in (Verdict.FAILED, Verdict.STALLED)
    return ended_badly or any(account.rank for account in told)


def foremost(told: Sequence[Account], limit: int) -> list[Account]:
    """The surest, then the costliest, then the latest; in the order of their turns."""

    def weight(account: Account) -> tuple[int, float, int]:
        incident = account.incident
        doubt = list(Confidence).index(incident.confidence)
        return doubt, -(incident.cost_usd or 0), -incident.turn

    return sorted(sorted(told, key=weight)[:limit], key=lambda account: account.incident.turn)


def _account(incident: Incident, diagnosis: Diagnosis) -> Account:
    first, *rest = incident.evidence
    reaction = [incident.reaction] if incident.reaction else []
    mending = _mending(incident, diagnosis.totals.cost_estimated)
    for rank, hypothesis in enumerate(diagnosis.hypotheses, 1):
        steps = {cited.step for cited in hypothesis.evidence}
        if first.step in steps and incident.by == "rules":
            added = tuple(cited for cited in reaction if cited.step not in steps)
            return Account(incident, rank, f"See hypothesis {rank}.", added, mending)
    by_step: dict[int, Citation] = {}
    for cited in (first, *reaction, *rest):
        by_step.setdefault(cited.step, cited)
    return Account(incident, None, incident.statement, tuple(by_step.values()), mending)


def _mending(incident: Incident, estimated: bool) -> str:
    """`$2.10 to mend, in turn 6`, or as much of that as is known."""
    turn = incident.mended_in_turn
    if incident.cost_usd is None:
        return f"mended in turn {turn}" if turn else ""
    cost = f"{'~' * estimated}{words.money(incident.cost_usd)} to mend"
    return cost if turn in (None, incident.turn) else f"{cost}, in turn {turn}"
