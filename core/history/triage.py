"""Many runs at once: which causes recur, and what they cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ..model import FailureClass, JsonObject, Totals, Verdict, plain, sum_known
from ..usage.prices import added
from .recurring import Recurrence, Seen, Sessions, runs_of, title
from .summary import BROKEN, Occurrence, OccurrenceKind, Summary, TopHypothesis

RECURRING = (OccurrenceKind.OBSTACLE, OccurrenceKind.INCIDENT, OccurrenceKind.RISK)
VERDICT = "verdict"


class Example(Struct, frozen=True):
    run_id: str
    step: int | None
    summary: str
    message: str | None


class Group(Struct, frozen=True):
    """Runs that went wrong in the same way."""

    kind: str  # the failure's class, or where the trouble is not one failure, the hypothesis's kind
    title: str
    signature: str | None  # what the runs' failures have in common
    subject: str | None  # the program, module or file that they miss
    count: int
    verdicts: dict[Verdict, int]
    totals: Totals  # of all its runs together
    example: Example  # the most recent
    run_ids: tuple[str, ...]
    source: str  # "verdict", or the kind of occurrence
    project: str | None  # of an obstacle or an incident
    seen: Recurrence

    def as_json(self) -> JsonObject:
        row = plain(self)
        seen: JsonObject = row.pop("seen")
        return row | seen


def triage(summaries: Iterable[Summary]) -> list[Group]:
    """The troubled runs by cause, worst first: most runs broken, then most runs, then cost."""
    stored, alike = list(summaries), defaultdict(list)
    for summary in stored:
        if summary.verdict is not Verdict.NO_FINDINGS:
            alike[_kind(summary), summary.signature].append(summary)
    sessions = Sessions(stored)
    groups = [_group(kind, runs, sessions) for (kind, _), runs in alike.items()]
    return sorted(groups, key=_harm, reverse=True)


def recurring(projects: Iterable[Sessions]) -> list[Group]:
    """The obstacles, incidents and risks in several sessions of a project, the costliest first."""
    groups = [
        _recurring_group(seen, sessions)
        for sessions in projects
        for kind in RECURRING
        for seen in sessions.alike(kind).values()
        if seen[0].run is not seen[-1].run
    ]
    return sorted(groups, key=lambda group: group.seen.loss, reverse=True)


def _recurring_group(seen: Sequence[Seen], sessions: Sessions) -> Group:
    (latest, found), runs = seen[0], runs_of(seen)
    is_obstacle = found.kind is OccurrenceKind.OBSTACLE
    return Group(
        kind=str(found.cause) if is_obstacle else found.signature,
        title=title(seen),
        signature=found.signature.partition(" ")[2] if is_obstacle else None,
        subject=found.subject or None,
        count=len(runs),
        verdicts=_verdicts(runs),
        totals=_together([run.totals for run in runs]),
        example=Example(found.run_id, found.step, latest.summary, found.message),
        run_ids=tuple(run.run_id for run in runs),
        source=found.kind,
        project=sessions.project,
        seen=sessions.recurrence(seen),
    )


def _verdicts(runs: Iterable[Summary]) -> dict[Verdict, int]:
    return dict(Counter(run.verdict for run in runs).most_common())


def _as_lost(run: Summary) -> Seen:
    """A run that ends badly counts whole."""
    totals, step = run.totals, run.trouble.step if run.trouble else run.totals.steps
    lost = Occurrence(OccurrenceKind.INCIDENT, "", step, calls=totals.tool_calls, run_id=run.run_id)
    return Seen(run, replace(lost, seconds=totals.seconds, cost=added([totals])))


def _root_cause(trouble: TopHypothesis | None) -> FailureClass | None:
    """A missing program is one cause, whether the agent then looped, gave up or claimed success."""
    if trouble is None or trouble.cause in (FailureClass.OTHER, FailureClass.ASSERTION):
        return None
    return None if trouble.in_check and trouble.cause is FailureClass.SYNTAX else trouble.cause


def _kind(summary: Summary) -> str:
    trouble = summary.trouble
    return str(_root_cause(trouble) or (trouble.kind if trouble else summary.verdict))


def _group(kind: str, runs: Sequence[Summary], sessions: Sessions) -> Group:
    latest, trouble = runs[0], runs[0].trouble
    signature, subject = trouble.signature() if trouble else (None, None)
    named = trouble and not _root_cause(trouble) and trouble.title
    return Group(
        kind=kind,
        title=named or kind.replace("_", " ").capitalize(),
        signature=signature,
        subject=subject,
        count=len(runs),
        verdicts=_verdicts(runs),
        totals=_together([run.totals for run in runs]),
        example=Example(
            run_id=latest.run_id,
            step=trouble.step if trouble else None,
            summary=latest.summary,
            message=trouble.message if trouble else None,
        ),
        run_ids=tuple(run.run_id for run in runs),
        source=VERDICT,
        project=None,
        seen=sessions.recurrence(list(map(_as_lost, runs))),
    )


def _together(parts: Sequence[Totals]) -> Totals:
    cost = added(parts)
    return Totals(
        steps=sum(part.steps for part in parts),
        tool_calls=sum(part.tool_calls for part in parts),
        tool_errors=sum_known(part.tool_errors for part in parts),
        input_tokens=sum_known(part.input_tokens for part in parts),
        output_tokens=sum_known(part.output_tokens for part in parts),
        cache_read_tokens=sum_known(part.cache_read_tokens for part in parts),
        cache_write_tokens=sum_known(part.cache_write_tokens for part in parts),
        cost_usd=cost.cost_usd,
        cost_estimated=cost.cost_estimated,
        lower_bound=cost.lower_bound or any(part.lower_bound for part in parts),
        seconds=sum_known(part.seconds for part in parts),
    )


def _harm(group: Group) -> tuple[int, bool, int, float]:
    broken = sum(group.verdicts.get(verdict, 0) for verdict in BROKEN)
    not_done = broken > 0 or Verdict.UNFINISHED in group.verdicts
    return broken, not_done, group.count, group.totals.cost_usd or 0.0
