"""The two passes of an import: learn each run's secrets, then yield its redacted steps."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import PureWindowsPath
from typing import NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from ..errors import EmptyInputError
from ..model import (
    FACTS_VERSION,
    About,
    Charge,
    Edit,
    Event,
    Excerpt,
    Gap,
    Header,
    Intent,
    Item,
    Json,
    Keep,
    Kind,
    LineHashes,
    NewRun,
    Observation,
    Omitted,
    Private,
    Result,
    SessionInfo,
    Step,
    Usage,
)
from ..model.events import split_before
from ..observe.observer import Observer
from ..redact import Redactor, clean
from ..redact.redactor import strings
from .joining import Joined, Joiner
from .line_hashes import LineHasher
from .retain import retain, retain_gap, retain_name, retain_session

T = TypeVar("T")
Describe = Callable[[str, dict[str, Json]], Intent]

BATCH_SIZE = 2_000_000
SHORTEST_PRIVATE = 8  # hiding an id such as "1" or "main" would also hide ordinary text
PROVISIONAL_NUMBERS = 1_000_000_000  # far above real fact numbers, so that they never collide
DROPPED_TEXT = Gap(
    "dropped_text",
    "Some text was dropped, because a secret detector failed on it.",
    "Read those steps in the source file.",
)
TOO_MANY_SECRETS = Gap(
    "too_many_secrets",
    "The run holds more secrets than can be remembered, so some may show where they have no label.",
    "Read an export before you pass it on, or import with --keep metadata.",
)

_PROSE = (Kind.PROMPT, Kind.REPLY, Kind.CALL, Kind.COMPACTION)

DEEPEST = 40  # arguments are often JSON in a string, which escapes the depth limit on records


def learn(item: Item, redactor: Redactor) -> None:
    """The first pass: show the redactor every secret, so that earlier uses are hidden too."""
    if isinstance(item, Private) and len(item.value) >= SHORTEST_PRIVATE:
        redactor.hide(item.value, "session")
    elif isinstance(item, Omitted):
        for value in chain.from_iterable(_batches(item.values)):
            if isinstance(value, Item):
                learn(value, redactor)
            else:
                redactor.learn(cleaned_json(value))
    elif isinstance(item, About) and item.folder:
        redactor.learn_folder(item.folder)
    elif isinstance(item, Event):
        _learn_event(item, redactor)


def _learn_event(event: Event, redactor: Redactor) -> None:
    if carried := event.observed:
        shown = (carried.line, *carried.paths, *carried.quotes.values())
        redactor.learn(*(excerpt.whole for excerpt in shown if excerpt))
    if event.thinking:
        redactor.learn(event.thinking)
    if event.text and event.kind in _PROSE:
        redactor.learn_message(event.text, by_person=event.kind is Kind.PROMPT)
    elif event.text:
        redactor.learn(event.text)
    if event.arguments:
        redactor.learn_call(event.call_id, cleaned_json(event.arguments))
    if event.result and event.result.text:
        redactor.learn_result(event.call_id, event.result.text)


def observation(event: Event, observer: Observer, describe: Describe) -> Observation:
    if event.observed:
        return event.observed
    if event.kind is not Kind.CALL:
        return observer.observe(event, None)
    intent = describe(event.tool or "", event.arguments or {})
    action, folder = event.action or intent.action, _folder(event.folder, intent.folder)
    return observer.observe(event, replace(intent, action=action, folder=folder))


def _folder(start: str | None, asked: str | None) -> str | None:
    if start and asked and not (PureWindowsPath(asked).anchor or asked.startswith(("~", "$"))):
        return f"{start}/{asked}"
    return asked or start


class Ingest:
    """Feed it one run's items in order, and store the steps that it returns."""

    def __init__(
        self,
        format: str,
        keep: Keep,
        redactor: Redactor,
        describe: Describe,
        folder: str | None = None,
        is_live: bool = False,  # there was no first pass
    ) -> None:
        self._format, self._keep, self._redactor, self._describe = format, keep, redactor, describe
        self._joiner = Joiner()
        self._folder = folder
        self._observer = Observer(folder)
        self._hasher = LineHasher(redactor, is_live)
        self._about = About()
        self._branches: list[tuple[str, float]] = []  # each with the time of the switch
        self._gaps: dict[Gap, None] = {}
        self._charges: dict[str | int, Charge] = {}
        self._samples: list[Charge] = []

    def add(self, *items: Item) -> list[Step]:
        """Return the steps that these items complete."""
        return self._steps([joined for item in items for joined in self._join(item)])

    def _join(self, item: Item) -> list[Joined]:
        if isinstance(item, Event):
            return self._joiner.add(cleaned(item))
        if isinstance(item, Usage) and item.sample:
            self._samples.append(self._charge(item))
        elif isinstance(item, Usage):
            self._bill(item)
        elif isinstance(item, Gap):
            said = Gap(clean(item.kind), clean(item.statement), clean(item.how_to_fill))
            self._gaps[retain_gap(said, self._redactor)] = None
        elif isinstance(item, Private):
            learn(item, self._redactor)
        elif isinstance(item, About):
            given = {name: value for name, value in asdict(item).items() if value}
            self._about = replace(self._about, **given)
            last = self._branches[-1][0] if self._branches else None
            if item.branch and item.branch not in (last, "HEAD"):  # which is detached
                self._branches.append((item.branch, item.branch_since or 0))
        return []

    def close(self) -> list[Step]:
        """Return the steps that were still waiting for a result."""
        return self._steps(self._joiner.close())

    def waiting(self) -> list[Step]:
        """Provisional steps for what is held back, in case the process is killed now."""
        # A scratch observer: the real one must see each step once, when it is complete.
        observer = Observer(self._folder, PROVISIONAL_NUMBERS)
        return [step for step, _ in self._retained(self._joiner.waiting(), observer)]

    def line_hashes(self) -> list[LineHashes]:
        """Of the steps that were completed since it was last called."""
        return self._hasher.take()

    def header(self) -> Header:
        faults = {DROPPED_TEXT: self._redactor.failures, TOO_MANY_SECRETS: self._redactor.is_full}
        version = retain_name(self._about.version, self._redactor)
        return Header(
            format=self._format,
            keep=self._keep,
            facts_version=FACTS_VERSION,
            gaps=(*self._gaps, *(gap for gap, happened in faults.items() if happened)),
            charges=tuple(self._charges.values()),
            redactions=dict(sorted(self._redactor.counts.items())),
            version=version,
            samples=tuple(self._samples),
            exported_from=self._about.exported_from,
            scope=self._about.scope,
        )

    def session(self) -> SessionInfo:
        """Call it after `header`, whose counts must not depend on what stays out of exports."""
        return retain_session(self._about, self._branches, self._format, self._keep, self._redactor)

    def _steps(self, ready: list[Joined]) -> list[Step]:
        steps = []
        for step, seen in self._retained(ready, self._observer):
            self._hasher.add(step, seen.lines)
            steps.append(step)
        return steps

    def _retained(
        self, ready: list[Joined], observer: Observer
    ) -> Iterator[tuple[Step, Observation]]:
        observed = [observation(joined.event, observer, self._describe) for joined in ready]
        for joined, seen in zip(ready, observed, strict=True):
            yield retain(joined, seen, self._keep, self._redactor), seen

    def _bill(self, usage: Usage) -> None:
        key = usage.key or len(self._charges)
        earlier = self._charges.get(key)
        if not earlier or (earlier.tokens.output or 0) <= (usage.tokens.output or 0):
            self._charges[key] = self._charge(usage, earlier)

    def _charge(self, usage: Usage, earlier: Charge | None = None) -> Charge:
        return Charge(
            tokens=usage.tokens,
            step=earlier.step if earlier else self._joiner.count + 1,
            model=retain_name(clean(usage.model or ""), self._redactor),
            cost_usd=usage.cost_usd,
            estimated=usage.estimated,
            partial=usage.partial,
            total=usage.total,
            agent=self._joiner.agent(usage.agent),
            time=usage.time,
            seconds=usage.seconds,
            purpose=usage.purpose,
            tier=usage.tier,
            inference_geo=usage.inference_geo,
            web_searches=usage.web_searches,
            underpriced=usage.underpriced,
        )


class RedactedRun(NamedTuple):
    """One run, made as it is read. Use it before taking the next."""

    steps: Iterator[Step]
    header: Callable[[], Header]  # complete only after the last step
    session: Callable[[], SessionInfo]
    line_hashes: Callable[[], list[LineHashes]]


def redacted_runs(
    items: Callable[[], Iterable[Item]],
    format: str,
    keep: Keep,
    describe: Describe,
    new_redactor: Callable[[], Redactor],
) -> Iterator[RedactedRun]:
    """The runs of one input. `items` is called once per pass, and must give the same both times.

    The first pass is done before this returns, so the caller need not lock the store for it.
    """
    ingests, first = [], None
    for run in split_runs(items()):
        redactor = new_redactor()
        first = first or redactor
        redactor.share_secrets(first)  # one run may label what another shows
        ingests.append(_first_pass(run, format, keep, redactor, describe))
    if not any(ingests):
        raise EmptyInputError("it holds no conversation: no prompt, reply or tool call")
    return (
        RedactedRun(_second_pass(run, ingest), ingest.header, ingest.session, ingest.line_hashes)
        for run, ingest in zip(split_runs(items()), ingests, strict=True)
        if ingest
    )


def split_runs(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    return split_before(items, lambda item: isinstance(item, NewRun))


def _first_pass(
    items: Iterable[Item], format: str, keep: Keep, redactor: Redactor, describe: Describe
) -> Ingest | None:
    """Learn one run's secrets. None if the run has no events."""
    has_events, folder = False, None
    for item in chain.from_iterable(_batches(items)):
        learn(item, redactor)
        has_events |= isinstance(item, Event)
        if isinstance(item, About) and item.folder:
            folder = clean(item.folder)
        elif isinstance(item, NewRun):
            keep = item.keep if keep.exceeds(item.keep) else keep
    return Ingest(format, keep, redactor, describe, folder) if has_events else None


def _second_pass(items: Iterable[Item], ingest: Ingest) -> Iterator[Step]:
    for batch in _batches(items):
        yield from ingest.add(*batch)
    yield from ingest.close()


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Reading, learning, observing and redacting each have large tables. Taking turns by the
    batch keeps those in the processor's cache, which saves a tenth of the time."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + _size(item)) >= BATCH_SIZE:
            yield batch
            batch, size = [], 0
    yield batch


def _size(item: Item | Json) -> int:
    """Roughly what it takes in memory."""
    if isinstance(item, Omitted) and isinstance(item.values, list):
        return sum(map(_size, item.values))
    if isinstance(item, Event):
        result = item.result.text if item.result else ""
        return _size(item.arguments) + len(item.text) + len(item.thinking) + len(result)
    return 200 + sum(len(text) for _, text in strings(item))


def cleaned(event: Event) -> Event:
    """Clean the text once, so that the observer and the redactor see the same characters."""
    return replace(
        event,
        text=clean(event.text),
        thinking=clean(event.thinking),
        speaker=event.speaker and clean(event.speaker),
        call_id=event.call_id and clean(event.call_id),
        parent_call=event.parent_call and clean(event.parent_call),
        tool=event.tool and clean(event.tool),
        folder=event.folder and clean(event.folder),
        arguments=cleaned_json(event.arguments),
        result=event.result and _cleaned_result(event.result),
        observed=event.observed and _cleaned_observation(event.observed),
    )


def _cleaned_result(result: Result) -> Result:
    edits = (
        Edit(clean(edit.path), edit.old and clean(edit.old), clean(edit.new or ""))
        for edit in result.edits
    )
    return replace(result, text=clean(result.text), edits=tuple(edits))


def cleaned_json(value: Json, depth: int = 0) -> Json:
    if isinstance(value, str):
        return clean(value)
    if not isinstance(value, dict | list):
        return value
    if depth == DEEPEST:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [cleaned_json(each, depth + 1) for each in value]
    return {clean(key): cleaned_json(each, depth + 1) for key, each in value.items()}


def _cleaned_observation(carried: Observation) -> Observation:
    """An export's excerpts are whole strings, so cleaning them shifts no offsets."""
    return Observation(
        carried.facts,
        carried.line and Excerpt(clean(carried.line.whole)),
        tuple(Excerpt(clean(path.whole)) for path in carried.paths),
        {clean(fact): Excerpt(clean(quote.whole)) for fact, quote in carried.quotes.items()},
    )
