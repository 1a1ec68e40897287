"""Plain wording that every view shares. Nothing here knows a terminal or a markup."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Protocol

from .model import Check, Claim, ClaimStatus, Keep, Kind, Status, Step, Stop, Totals, Verdict

HOW_TO_KEEP_TEXT = {
    Keep.METADATA: "No text was kept. Import the trace with --keep evidence or --keep full.",
    Keep.EVIDENCE: "Only commands and quotes were kept. For all text, import with --keep full.",
    Keep.EXCERPTS: "Only commands and excerpts were kept. For all text, import with --keep full.",
}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_STATUSES = {
    Status.ERROR: "error",
    Status.TIMEOUT: "timed out",
    Status.DENIED: "denied",
    Status.CANCELLED: "cancelled",
    Status.RUNNING: "in background",
    Status.MISSING: "no result",
    Status.UNKNOWN: "outcome unknown",
}
_STOPS = {Stop.LENGTH: "cut off", Stop.REFUSAL: "refused"}
_EVENTS = {
    Kind.COMPACTION: "earlier history was replaced by a summary",
    Kind.RETRY: "a model request failed",
    Kind.ERROR: "the provider or the harness gave up",
    Kind.LIMIT: "a budget ran out",
    Kind.INTERRUPT: "a person stopped the turn",
    Kind.END: "the turn ended",
}


class Priced(Protocol):
    """A cost with how far it can be trusted, as `Totals` has it."""

    @property
    def cost_usd(self) -> float | None: ...
    @property
    def cost_estimated(self) -> bool: ...
    @property
    def lower_bound(self) -> bool: ...


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """`1 step`, `1,200 steps`."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def duration(seconds: float | None) -> str:
    """`40 ms`, `2.5 s`, `14 s`, `3 min 5 s`, `2 h 10 min`, `3 d 4 h`."""
    if seconds is None:
        return "unknown"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")]
    first = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count} {unit}" for count, unit in parts[first : first + 2] if count)


def utc(time: float) -> str:
    """`2026-03-01 09:30:00 UTC`, whatever the machine's time zone."""
    try:
        return f"{_EPOCH + timedelta(seconds=time):%Y-%m-%d %H:%M:%S} UTC"
    except OverflowError:
        return "a time outside the calendar"


def local(time: float, form: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    """`2026-03-01 01:30:00 PST`, for the owner's own screen."""
    try:
        return datetime.fromtimestamp(time, UTC).astimezone().strftime(form)
    except (OverflowError, OSError, ValueError):
        return utc(time)


def day(time: float) -> str:
    """`2026-03-01`, in the machine's time zone."""
    return local(time, "%Y-%m-%d")


def money(usd: float) -> str:
    """`$1,204.50`, `$0.0042`. A real cost is never rounded down to nothing."""
    if usd == 0 or usd >= 0.1:
        return f"${usd:,.2f}"
    return f"${usd:.4f}" if usd >= 0.0001 else "<$0.0001"


def compact(count: int) -> str:
    """A token count at a glance: `950`, `12.3k`, `140k`, `1.2M`."""
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        scaled = count / size
        if scaled >= 0.9995:
            return f"{scaled:.1f}{unit}" if scaled < 99.95 else f"{scaled:.0f}{unit}"
    return str(count)


def percent(share: float) -> str:
    """A share that is never rounded to nothing or to everything."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def cost(totals: Priced, unknown: str = "cost unknown") -> str:
    """A run's cost, with how far it can be trusted."""
    if totals.cost_usd is None:
        return unknown
    amount = f"at least {money(totals.cost_usd)}" if totals.lower_bound else money(totals.cost_usd)
    return f"{amount} estimated" if totals.cost_estimated else amount


def price(totals: Priced) -> str:
    """A cost for a narrow column: `~` marks an estimate and `+` a lower bound."""
    if totals.cost_usd is None:
        return "unknown"
    amount = f"~{money(totals.cost_usd)}" if totals.cost_estimated else money(totals.cost_usd)
    return f"{amount}+" if totals.lower_bound else amount


def tokens(totals: Totals) -> str:
    """`1.2M in (94% from cache), 8.1k out`."""
    read, written = totals.input_tokens, totals.output_tokens
    if read is None and written is None:
        return "unknown"
    floor = "at least " if totals.lower_bound else ""
    if read is None:
        return f"input unknown, {floor}{compact(written or 0)} out"
    text = f"{compact(read)} in"
    if read and totals.cache_read_tokens:
        text += f" ({percent(totals.cache_read_tokens / read)} from cache)"
    text += ", output unknown" if written is None else f", {compact(written)} out"
    return floor + text


def overview(run_id: str, format: str, totals: Totals) -> str:
    """`run 7f3a9c · FORMAT · 10 tool calls · 14 s · cost unknown`."""
    elapsed = "" if totals.seconds is None else duration(totals.seconds)
    calls = plural(totals.tool_calls, "tool call")
    return joined(f"run {run_id}", format, calls, elapsed, cost(totals))


def session_name(project: str | None, title: str | None) -> str:
    """`billing · "Add VAT to invoices"`."""
    return one_line(joined(project, title and f'"{title}"'))


def verdict(verdict: Verdict) -> str:
    return verdict.replace("_", " ")


def claims(judged: Iterable[Claim]) -> str:
    """`12 backed, 1 stale`."""
    counts = Counter(claim.status for claim in judged)
    return ", ".join(f"{counts[each]:,} {each}" for each in ClaimStatus if counts[each])


def steps(numbers: Iterable[int], limit: int = 6) -> str:
    """`step 4`, `steps 4, 9, 12`, `steps 4, 9 and 30 more`."""
    return numbered("step", numbers, limit)


def numbered(noun: str, numbers: Iterable[int], limit: int) -> str:
    distinct = list(dict.fromkeys(numbers))
    return f"{noun if len(distinct) == 1 else noun + 's'} {first_few(distinct, limit)}"


def first_few(items: Sequence[object], limit: int) -> str:
    """`a, b, c and 4 more`."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + rest


def place(part: str | None, line: int, pointer: str) -> str:
    """Where to look in the source: `subagent-2 line 14 /message/content/0`."""
    return " ".join(filter(None, (part, f"line {line}", pointer)))


def redactions(counts: dict[str, int]) -> str:
    """`3 values redacted (2 email, 1 token)`."""
    kinds = ", ".join(f"{n:,} {kind.replace('_', ' ')}" for kind, n in sorted(counts.items()))
    return f"{plural(sum(counts.values()), 'value')} redacted" + (f" ({kinds})" if kinds else "")


def joined(*parts: str | None) -> str:
    """The parts that have something to say, on one line."""
    return " · ".join(filter(None, parts))


def one_line(text: str, limit: int = 500) -> str:
    """Text with its line breaks and runs of spaces as single spaces, cut at `limit` characters."""
    flat = " ".join(text.split(maxsplit=limit)[:limit])
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def abridged(text: str, limit: int) -> str:
    """On one line, without its middle. People paste a log, and then say what they think of it."""
    flat = " ".join(text.split())
    if len(flat) <= limit:
        return flat
    head, tail = flat[: limit // 3], flat[-2 * limit // 3 + 3 :]
    return f"{head.rsplit(' ', 1)[0]} … {tail.split(' ', 1)[-1]}"


def label(step: Step) -> str:
    """What to call a step: its tool's name, or else its kind."""
    return one_line(step.tool or "", 60) or step.kind.value


def summary(step: Step) -> str:
    """One line on what a step did or said. Where no text is kept, what the facts still show."""
    if step.kind is Kind.CALL:
        return one_line(step.line or files(step) or _arguments(step))
    said = step.body and (step.body.text or step.body.result)
    text = said or step.excerpt or step.quote or _EVENTS.get(step.kind) or _size(step)
    return one_line(f"{step.speaker}: {text}" if step.speaker else text)


def files(step: Step) -> str:
    return ", ".join(step.paths or (f"file {file}" for file in step.facts.files))


def outcome(step: Step) -> str:
    """How a step ended, in a few words. Empty when there is nothing to remark."""
    if step.outcome is None:
        return _STOPS.get(step.stop, "") if step.stop else ""
    if step.facts.check and step.status in (None, Status.OK, Status.ERROR):
        return check(step.facts.check)
    if step.outcome.exit_code and step.status in (None, Status.OK, Status.ERROR):
        return f"exit {step.outcome.exit_code}"
    if step.status in _STATUSES:
        return _STATUSES[step.status]
    return "failed" if step.facts.failure else ""


def check(result: Check) -> str:
    """`2 failed`, `14 passed`, or `check failed` where the runner gave no counts."""
    if result.ok:
        return f"{result.passed:,} passed" if result.passed else "check passed"
    return f"{result.failed:,} failed" if result.failed else "check failed"


def _arguments(step: Step) -> str:
    given = step.body.arguments.values() if step.body and step.body.arguments else ()
    return ", ".join(value for value in given if isinstance(value, str))


def _size(step: Step) -> str:
    size = step.facts.size or step.facts.result_size
    return f"({plural(size, 'character')})" if size else "(no text)"
