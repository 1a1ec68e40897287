"""`Report`: a run with its diagnosis, as every screen, page, export and agent tool tells it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from .. import words
from ..diagnose import diagnose
from ..diagnose.verdict import size_of, steps_in
from ..errors import RundebugError
from ..model import (
    IDLE,
    Charge,
    Citation,
    Diagnosis,
    Finding,
    Incident,
    Keep,
    Kind,
    Risk,
    Run,
    Step,
    Turn,
    Verdict,
    distinct,
)
from ..review.digest import flat
from ..review.prompt import first_unread
from ..usage.breakdown import Spend, spend_by_agent, spend_by_turn
from .filters import FileIndex, find, kinds_of

RULES_MISS = "Rules miss about half of the turns that go wrong."
IN_ITS_WORDS = "In the agent's words:"

_KEPT = {
    Keep.METADATA: "no text",
    Keep.EVIDENCE: "only commands, paths and short quotes",
    Keep.EXCERPTS: "commands, paths, short quotes and the start and end of each message",
    Keep.FULL: "all text",
}
_ROLES = {
    "decisive": "Where turn {} went wrong",
    "evidence": "Evidence that turn {} went wrong",
    "reaction": "The reaction to turn {}",
    "cause": "Why turn {} went wrong",
}
_ROLES_IN_A_HYPOTHESIS = {
    "decisive": "The decisive step of hypothesis {}",
    "evidence": "Evidence for hypothesis {}",
    "against": "Evidence against hypothesis {}",
}


class Mention(NamedTuple):
    """What a step is to an incident that cites it."""

    role: str
    incident: Incident
    rank: int  # among the hypotheses, or 0 for a turn's incident

    def __str__(self) -> str:
        role = (_ROLES_IN_A_HYPOTHESIS if self.rank else _ROLES)[self.role]
        return f"{role.format(self.rank or self.incident.turn)}: {self.incident.marked_title}"


class Why(NamedTuple):
    statement: str
    citations: list[Citation]


class Entry(Struct, frozen=True):
    """A step in its place in the tree."""

    step: Step
    turn: int
    depth: int
    hypotheses: list[Mention]
    incidents: list[Mention]
    findings: list[Finding]  # those whose first citation it is
    request: Charge | None  # the model request that wrote it, where requests are recorded
    relation: str | None = None  # what it did with the file that was asked about
    match: str | None = None  # the line in which the search found its text
    risks: Sequence[Risk] = ()  # that cite it

    @property
    def cited(self) -> bool:
        return bool(self.hypotheses)

    @property
    def kinds(self) -> set[str]:
        own = kinds_of(self.step, self.cited, bool(self.incidents))
        return own | {"risk"} if self.risks else own


class Report(Struct, frozen=True, dict=True):
    """`Workbench` builds it. A view takes its wording from here, and adds only the layout."""

    run: Run
    diagnosis: Diagnosis
    recorded: Run | None = None  # the run with its whole paths, which searches see
    request: int | None = None  # in an export of turns, the prompt that started the first

    @property
    def headline(self) -> str:
        """Such as `failed, 2 of 14 turns went wrong, 1 risk stands`.

        Nothing says that a run ended well, since no record shows that.
        """
        if not (count := len(self.diagnosis.risks)):
            return self._state
        standing = words.plural(count, "risk stands", "risks stand")
        state = self._state.removesuffix(words.verdict(Verdict.NO_FINDINGS))
        return f"{state}{standing}" if state[-1:] in ("", " ") else f"{state}, {standing}"

    @property
    def _state(self) -> str:
        diagnosis, turns = self.diagnosis, len(self.run.turns)
        is_quiet, verdict = (
            diagnosis.verdict is Verdict.NO_FINDINGS,
            words.verdict(diagnosis.verdict),
        )
        state = "something went wrong" if is_quiet and diagnosis.incidents else verdict
        if scope := self.run.header.scope:
            return f"{scope} of {size_of(scope, self.run)}: {state}"
        if not self.counts_turns:
            return state
        count = f"{len(diagnosis.incidents):,} of {turns:,} turns went wrong"
        if not is_quiet:
            return f"{verdict}, {count}"
        return f"{count}, including the last" if turns in self.incident_in else count

    @property
    def counts_turns(self) -> bool:
        """Whether the headline says how many turns went wrong."""
        return bool(self.diagnosis.incidents and self.run.turns[1:] and not self.run.header.scope)

    @property
    def leads_with_summary(self) -> bool:
        """Whether the summary says more than the headline does."""
        found = self.diagnosis
        return self.ended_badly or not (self.counts_turns or found.risks)

    @property
    def ending(self) -> str:
        """The summary, unless it only names the incidents and risks that are shown below it."""
        found = self.diagnosis
        is_told = found.failing_check in (None, *(risk.step for risk in found.risks))
        return "" if is_told and found.verdict is Verdict.NO_FINDINGS else found.summary

    @property
    def ended_badly(self) -> bool:
        return self.diagnosis.verdict in (Verdict.FAILED, Verdict.STALLED)

    @property
    def caveat(self) -> str:
        """For a summary that names no failure."""
        found = self.diagnosis
        is_quiet = found.verdict is Verdict.NO_FINDINGS and not (
            found.incidents or found.failing_check or found.risks
        )
        return "That does not show that the work is correct." if is_quiet else ""

    @property
    def coverage(self) -> str:
        """Who has looked for incidents, and how far. Of one turn, only a review is worth a word."""
        run = self.run
        if not run.reviews:
            return RULES_MISS if run.turns[1:] else ""
        models = ", ".join(dict.fromkeys(review.model for review in run.reviews))
        first = first_unread(1, run.reviews)
        for turn in run.turns:
            if any(s.number >= first and s.kind not in (*IDLE, Kind.END) for s in turn.steps):
                unread = f"turn {turn.number} is the first with more to read"
                return f"Reviewed in part by {models}: {unread}."
        return f"Reviewed by {models}. Only the quotes were checked."

    @property
    def totals(self) -> dict[str, str]:
        used = self.diagnosis.totals
        calls = words.plural(used.tool_calls, "tool call")
        errors = f" ({used.tool_errors:,} marked as failed)" if used.tool_errors else ""
        return {
            "Size": f"{words.plural(used.steps, 'step')}, {calls}{errors}",
            "Time": words.duration(used.seconds),
            "Tokens": words.tokens(used),
            "Cost": words.cost(used, "unknown"),
        }

    @property
    def overview(self) -> str:
        return words.overview(self.run.id, self.diagnosis.format, self.diagnosis.totals)

    @property
    def about(self) -> list[str]:
        """What an export says of itself."""
        header, has_excerpts = self.run.header, self.run.header.keep is Keep.EXCERPTS
        notes = [
            f"{words.redactions(header.redactions)}. "
            "Redaction can miss a secret, so read this before you pass it on.",
            f"The stored run keeps {_KEPT[header.keep]} (`--keep {header.keep}`).",
            "A citation gives the line of the original trace and a JSON Pointer into its record.",
            f"Digest of the redacted steps: {self.run.digest}",
        ]
        has_prompts = any(step.excerpt for step in self.run.steps if step.kind is Kind.PROMPT)
        if (has_excerpts or header.scope) and not has_prompts:
            also = ", and the agent's that are not cited," if has_excerpts else ""
            advice = "`export --with-prompts` includes them."
            notes.insert(2, f"The person's words{also} are left out. {advice}")
        return notes

    # Incidents, without what a hypothesis beside them already says

    @cached_property
    def incident_in(self) -> dict[int, Incident]:
        """By turn."""
        return {incident.turn: incident for incident in self.diagnosis.incidents}

    @cached_property
    def told(self) -> list[Incident]:
        """Those to show. A run of one turn has none that a hypothesis tells."""
        is_session = len(self.run.turns) > 1
        return [each for each in self.diagnosis.incidents if is_session or not self.rank(each)]

    def rank(self, incident: Incident) -> int | None:
        """That of the hypothesis which cites the step where the turn went wrong."""
        hypotheses = self.diagnosis.hypotheses if incident.by == "rules" else ()
        citing = (n for n, each in enumerate(hypotheses, 1) if incident.step in _steps(each))
        return next(citing, None)

    def hypotheses_lead(self, told: Sequence[Incident]) -> bool:
        """Incidents come first, unless the run ended badly or one refers to a hypothesis."""
        return self.ended_badly or any(map(self.rank, told))

    def statement(self, incident: Incident) -> str:
        """Without what the quotes beside it show already, so it may be empty."""
        if rank := self.rank(incident):
            return f"See hypothesis {rank}."
        is_quoted = all(cited.quote for cited in self.evidence(incident)[:2])
        return incident.statement.removesuffix(incident.retold if is_quoted else "").strip()

    def why(self, incident: Incident) -> "Why | None":
        """Its cause, without what the incident itself says and cites."""
        if not (cause := incident.cause):
            return None
        shown = {incident.step} | {cited.step for cited in self.evidence(incident)}
        own = [cited for cited in cause.evidence if cited.step not in shown]
        explanation = [cause.explained_by] if cause.explained_by else []
        cited = list(dict.fromkeys([*own, *explanation]))
        if cause.by == "model":
            return Why(f"{cause.statement} (By a model.)", cited)
        is_all_quoted = all(each in explanation for each in own) and all(
            each.quote for each in cited
        )
        return Why(IN_ITS_WORDS if is_all_quoted else cause.statement, cited) if cited else None

    @cached_property
    def retries(self) -> dict[int, list[Incident]]:
        """By an incident's turn, the later turns that tried to mend it, and went wrong too."""
        found: dict[int, list[Incident]] = {}
        first = None
        for earlier, later in pairwise(self.told):
            reacted = earlier.reaction and self.turns.get(later.turn)
            is_retry = (
                reacted
                and earlier.reaction
                and any(step.number == earlier.reaction.step for step in reacted.prompts[:1])
                and {earlier.kind, later.kind} <= {"not_working", "left_failing"}
                and earlier.mended_in_turn == later.mended_in_turn
            )
            first = (first or earlier) if is_retry else None
            if first:
                found.setdefault(first.turn, []).append(later)
        return found

    def story(self, incident: Incident) -> str:
        """How many fixes failed, and whether one held."""
        if not (retries := self.retries.get(incident.turn)):
            return ""
        turns = words.numbered("turn", (each.turn for each in retries), len(retries))
        failed = f"{words.plural(len(retries), 'fix', 'fixes')} failed ({turns})"
        if turn := incident.mended_in_turn:
            return f"{failed} before it was mended in turn {turn}."
        return f"{failed}, and the record shows none that worked."

    def evidence(self, incident: Incident) -> Sequence[Citation]:
        """Where it went wrong, the reaction, then the rest."""
        reaction = [incident.reaction] if incident.reaction else []
        if rank := self.rank(incident):
            shown = _steps(self.diagnosis.hypotheses[rank - 1])
            return [cited for cited in reaction if cited.step not in shown]
        rest = incident.evidence[1:]
        if incident.cause and incident.cause.explained_by:  # it says more than an admission
            admitted = {self.run.step(each.step).quotes.get("feedback", "") for each in rest}
            rest = [each for each in rest if each.quote not in admitted]
        return distinct((incident.evidence[0], *reaction, *rest))

    def gist(self, incident: Incident) -> str:
        """One line for a list of incidents: its cause, or else what shows that it went wrong."""
        if why := self.why(incident):
            said = why.citations[-1].quote if why.statement == IN_ITS_WORDS else None
            return (
                f"Why, says the agent: “{words.one_line(said)}”"
                if said
                else f"Why: {why.statement}"
            )
        if (reaction := incident.reaction) and reaction.quote and self.label(reaction) == "prompt":
            return f"You: “{words.abridged(reaction.quote, 110)}”"
        return incident.statement

    def mending(self, incident: Incident) -> str:
        """`$2.10 to mend, in turn 6`, or as much of that as is known."""
        turn = incident.mended_in_turn
        if incident.cost_usd is None:
            return f"mended in turn {turn}" if turn else ""
        cost = self.cost_to_mend(incident)
        return cost if turn in (None, incident.turn) else f"{cost}, in turn {turn}"

    def cost_to_mend(self, incident: Incident) -> str:
        about, usd = "~" if self.diagnosis.totals.cost_estimated else "", incident.cost_usd
        return "" if usd is None else f"{about}{words.money(usd)} to mend"

    def label(self, citation: Citation, incident: Incident | None = None) -> str:
        """A step's name or, in an incident, who acted. To reject a call is the person's act."""
        step = self.run.step(citation.step)
        if not incident:
            return words.label(step)
        if step.kind is Kind.CALL and incident.reaction and incident.reaction.step == step.number:
            return "you rejected"
        if step.agent == 0 and step.kind in (Kind.PROMPT, Kind.INTERRUPT):
            return "you"
        is_the_agents = step.kind in (Kind.REPLY, Kind.CALL) and is_said(step, citation)
        return "agent" if is_the_agents else words.label(step)

    def to_quote(
        self, citations: Sequence[Citation], limit: int
    ) -> tuple[list[Citation], list[Citation]]:
        """The first citations that each say something new, and the rest, both in step order."""
        shown: dict[tuple[str, str | None], Citation] = {}
        rest = []
        for citation in citations:
            step = self.run.step(citation.step)
            said = (words.joined(words.summary(step), words.outcome(step)), citation.quote)
            if said in shown or len(shown) == limit:
                rest.append(citation)
            else:
                shown[said] = citation
        by_step = attrgetter("step")
        return sorted(shown.values(), key=by_step), sorted(rest, key=by_step)

    @cached_property
    def dismissible(self) -> set[int]:
        """The turns that have an incident or an alarm."""
        alarms = (each.turn for each in self.diagnosis.hypotheses if each.is_alarm)
        return {*self.incident_in, *alarms}

    @cached_property
    def every_risk(self) -> Sequence[Risk]:
        """With those that were dismissed."""
        if not any(step.dismissed_risks for step in self.run.steps):
            return self.diagnosis.risks
        steps = tuple(replace(each, dismissed_risks=()) for each in self.run.steps)
        return diagnose(replace(self.run, steps=steps)).risks

    # The timeline

    @cached_property
    def turns(self) -> dict[int, Turn]:
        return {turn.number: turn for turn in self.run.turns}

    @cached_property
    def turn_spend(self) -> dict[int, Spend]:
        return spend_by_turn(self.run)

    @cached_property
    def agent_spend(self) -> dict[int, Spend]:
        return spend_by_agent(self.run)

    @cached_property
    def in_scope(self) -> set[int]:
        """The steps that the diagnosis is about: all, unless this is an export of a part."""
        scope = self.run.header.scope
        return steps_in(scope, self.run) if scope else {step.number for step in self.run.steps}

    @cached_property
    def shown(self) -> set[int]:
        """Those, the steps that it cites, and the request."""
        cited = {citation.step for citation in self.diagnosis.citations()}
        return self.in_scope | cited | {*filter(None, [self.request])}

    @property
    def with_text(self) -> set[int]:
        """An export of some turns has the text of what they cite. One of some steps has not."""
        scope = self.run.header.scope
        return self.in_scope if scope and scope.unit == "step" else self.shown

    @cached_property
    def entries(self) -> list[Entry]:
        """Every step, with each subagent's after the call that started it."""
        hypotheses = _mentions(self.diagnosis.hypotheses, ranked=True)
        incidents = _mentions(self.diagnosis.incidents, ranked=False)
        findings = defaultdict(list)
        for finding in self.diagnosis.findings:
            findings[finding.evidence[0].step].append(finding)
        risks = defaultdict(list)
        for risk in self.diagnosis.risks:
            for citation in risk.evidence:
                risks[citation.step].append(risk)
        requests = {c.step: c for c in self.run.header.charges if not (c.total or c.purpose)}
        return [
            Entry(
                step,
                turn.number,
                turn.depths[step.agent],
                hypotheses[step.number],
                incidents[step.number],
                findings[step.number],
                requests.get(step.number),
                risks=risks[step.number],
            )
            for turn in self.run.turns
            for step in turn.steps
        ]

    def matching(
        self, only: Sequence[str] = (), grep: str | None = None, touching: str | None = None
    ) -> list[Entry]:
        """The entries that pass every filter given."""
        searched = self.recorded or self.run
        relations = FileIndex(searched).touching(touching) if touching else {}
        found = []
        for entry in self.entries:
            relation = relations.get(entry.step.number)
            if (only and entry.kinds.isdisjoint(only)) or (touching and not relation):
                continue
            match = find(searched.step(entry.step.number), grep) if grep else None
            if match or not grep:
                found.append(replace(entry, relation=relation, match=match))
        return found

    def between(self, first: int | None, last: int | None) -> list[Entry]:
        """In the order of their numbers. A range with no step in it is refused."""
        count = len(self.run.steps)
        if first is not None and not 1 <= first <= count:
            raise RundebugError(f"Run {self.run.id} has no step {first}: its last is {count}.")
        if last is not None and last < (first or 1):
            raise RundebugError(f"There are no steps from {first or 1} to {last}.")
        entries = sorted(self.entries, key=lambda entry: entry.step.number)
        return entries[(first or 1) - 1 : last]

    def turn(self, number: int) -> Turn:
        if number not in self.turns:
            has = words.plural(len(self.turns), "turn")
            raise RundebugError(f"Run {self.run.id} has no turn {number}: it has {has}.")
        if self.in_scope.isdisjoint(step.number for step in self.turns[number].steps):
            raise RundebugError(f"Run {self.run.id} is an export of only {self.run.header.scope}.")
        return self.turns[number]

    def of_turn(self, number: int) -> "Report":
        """A turn's totals, its incident, what is found in it and the hypotheses that cite it.

        The verdict, the summary and the gaps stay those of the whole run.
        """
        own, whole = {step.number for step in self.turn(number).steps}, self.diagnosis
        diagnosis = replace(
            whole,
            totals=self.turn_spend[number].totals,
            incidents=tuple(each for each in whole.incidents if each.turn == number),
            risks=tuple(each for each in whole.risks if each.turn == number),
            findings=tuple(each for each in whole.findings if each.evidence[0].step in own),
            hypotheses=tuple(each for each in whole.hypotheses if own & _steps(each)),
        )
        return replace(self, diagnosis=diagnosis)


def confidence_label(incident: Incident) -> str:
    """`high confidence, confirmed by experiment`, `medium confidence, by a model`."""
    tested = incident.tested and f"{incident.tested} by experiment"
    return ", ".join(filter(None, (f"{incident.confidence} confidence", tested, incident.origin)))


def risk_label(risk: Risk) -> str:
    told = "told in the answer" if risk.disclosed else "not in the answer"
    return f"{told}, by a model" if risk.by == "model" else told


def unquoted(step: Step) -> str:
    """To stand where a message is cited, and its words are not there."""
    size = step.facts.size if step.kind in (Kind.PROMPT, Kind.REPLY) else 0
    summary = words.summary(step)
    is_size = size and summary.endswith(f"({words.plural(size, 'character')})")
    return (
        f"The words are not in this report {summary[summary.rindex('(') :]}."
        if is_size
        else summary
    )


def is_said(step: Step, citation: Citation) -> bool:
    """Whether a step is cited for its words, not for its command or its result."""
    if step.kind is not Kind.CALL or not citation.quote:
        return step.kind is not Kind.CALL
    if citation.quote in (step.quotes.get("feedback"), step.quotes.get("explanation")):
        return True
    quote, kept = flat(citation.quote), (step.line or "", *step.paths, *step.quotes.values())
    if any(quote in flat(text) for text in kept):
        return False
    return step.body is None or quote in flat(step.excerpt or "")


def _steps(incident: Incident) -> set[int]:
    return {cited.step for cited in incident.evidence}


def _mentions(incidents: Sequence[Incident], ranked: bool) -> dict[int, list[Mention]]:
    """By step."""
    mentions = defaultdict(list)
    for rank, incident in enumerate(incidents, 1):
        roles = {cited.step: "against" for cited in incident.against}
        roles |= (
            {cited.step: "cause" for cited in incident.cause.citations()} if incident.cause else {}
        )
        roles |= dict.fromkeys(_steps(incident), "evidence")
        if incident.reaction:
            roles[incident.reaction.step] = "reaction"
        roles[incident.step] = "decisive"
        for step, role in roles.items():
            mentions[step].append(Mention(role, incident, rank if ranked else 0))
    return mentions
