"""The screens of `blame`: a file by its turns, one line's story, and what a fix replaced."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ... import words
from ...history.blame import Blamed, LaterCheck, Writer
from ...history.blame.differences import spans
from ...model import Role, Step
from .layout import BLANK, Line, Screen, aside, heading

UNKNOWN = "not from a stored session"
MOST_SPANS = 100

_RAN = {"test": "Tests", "build": "A build", "lint": "A linter"}
_NAMES = 10


def render_blame(files: Sequence[Blamed], program: str) -> Screen:
    lines = [line for file in files for line in (*_file(file, program), BLANK)]
    return Screen(lines[:-1])


def render_story(blamed: Blamed, story: Sequence[Writer], program: str) -> Screen:
    """`story` has the latest edit first."""
    [(number, writer)] = blamed.writers.items()
    turns = [own[0] for own in _by_turn(story).values()]
    state = f"was written by {_named(writer)}" if writer else f"is {UNKNOWN}"
    lines = [heading(f"{words.one_line(blamed.path)}:{number} {state}")]
    for each in turns:
        is_now = writer and _turn_of(each) == _turn_of(writer)
        lines += [BLANK, heading("As it stands" if is_now else "Earlier form")]
        lines += _details([each], blamed.path, answer=True)
        lines += [_row("Open", f"{program} timeline {each.run.id} --step {each.step.number}")]
    return Screen(lines)


def render_fix(ref: str, files: Sequence[Blamed], program: str) -> Screen:
    writers = [writer for file in files for writer in file.writers.values()]
    turns = sorted(_by_turn(filter(None, writers)).values(), key=len, reverse=True)
    if not writers:
        return Screen([heading(f"{ref} removes or replaces no line, so it points at no turn.")])
    if not turns:
        count = words.plural(len(writers), "line")
        return Screen([heading(f"{ref} rewrites {count}, none of them from a stored session.")])
    others = f", and from {words.plural(len(turns) - 1, 'other turn')}" if turns[1:] else ""
    said = f"{ref} rewrites lines from {_named(turns[0][0])}{_conduct(turns[0])}{others}."
    return Screen([heading(said), BLANK, *render_blame(files, program).lines])


def line_spans(lines: Iterable[int], most: int = MOST_SPANS) -> str:
    """`1-24, 31, 40-52`."""
    found = [f"{s[0]}-{s[-1]}" if s[1:] else str(s[0]) for s in spans(lines)]
    return words.first_few(found, most)


def _file(file: Blamed, program: str) -> Iterator[Line]:
    lines: dict[tuple[str, int] | None, list[int]] = defaultdict(list)
    for number, writer in file.writers.items():
        lines[_turn_of(writer) if writer else None].append(number)
    turns, unknown = _by_turn(filter(None, file.writers.values())), lines.get(None, [])
    yield heading(words.joined(words.one_line(file.path), share_of(file)))
    for key, writers in turns.items():
        yield from (BLANK, heading(_lines(lines[key])), *_details(writers, file.path))
    if turns and unknown:
        yield from (BLANK, Line(f"{_lines(unknown)}  {UNKNOWN}", "dim", height=None))
    if turns:
        first = words.one_line(f"{file.path}:{lines[next(iter(turns))][0]}")
        yield from (BLANK, aside(f"For one line's story: {program} blame {first}"))


def share_of(file: Blamed) -> str:
    known = list(filter(None, file.writers.values()))
    total, runs = words.plural(len(file.writers), "line"), {each.run.id for each in known}
    if not known:
        return f"{total}, {UNKNOWN}"
    share = words.percent(len(known) / len(file.writers))
    return f"{total}, {share} from {words.plural(len(runs), 'stored session')}"


def _lines(numbers: list[int]) -> str:
    return f"{'lines' if numbers[1:] else 'line'} {line_spans(numbers)}"


def _turn_of(writer: Writer) -> tuple[str, int]:
    return writer.run.id, writer.turn.number


def _by_turn(writers: Iterable[Writer]) -> dict[tuple[str, int], list[Writer]]:
    turns = defaultdict(list)
    for writer in writers:
        turns[_turn_of(writer)].append(writer)
    return turns


def _named(writer: Writer) -> str:
    return f"turn {writer.turn.number} of run {writer.run.id}"


def _conduct(writers: list[Writer]) -> str:
    """What a turn said and ran: ", which said done and ran no check of them"."""
    last = _last(writers)
    said = "said done and " if last.turn.claims_done else ""
    missing = _missing(last)
    return f", which {said}ran no {missing} of them" if missing else ""


def _missing(writer: Writer) -> str | None:
    """What did not run after an edit of code: any "check", or a "test"."""
    if writer.change.role is Role.PROSE or any(each.kind == "test" for each in writer.checks):
        return None
    return "test" if writer.checks else "check"


def _last(writers: list[Writer]) -> Writer:
    return max(writers, key=lambda each: each.step.number)


def _details(writers: list[Writer], path: str, answer: bool = False) -> Iterator[Line]:
    """The checks are those after the turn's last edit of these lines."""
    writer = _last(writers)
    turn, time = writer.turn, writer.step.time
    place = f"run {writer.run.id}, turn {turn.number}, step {writer.step.number}"
    model = writer.model and words.one_line(writer.model, 60)
    yield _row("From", words.joined(place, words.day(time) if time else None, model))
    if writer.path != path and not writer.path.endswith(f"/{path}"):
        yield _row("In", words.one_line(writer.path))
    if request := asked(writer):
        yield _row("Asked", request, height=4 if answer else 2)
    if answer and turn.answer and (text := _quoted(writer, turn.answer)):
        yield _row("Answer", text, height=4)
    yield from _checks(writer)
    if incident := writer.incident:
        yield _row("Incident", incident.marked_title, "red")
    risks = (risk.title for each in writers for risk in each.risks)
    yield from (_row("Risk", title, "yellow") for title in dict.fromkeys(risks))


def asked(writer: Writer) -> str:
    request = writer.request
    text = _quoted(writer, request) if request else ""
    if not (request and text) or request in writer.turn.prompts:
        return text
    earlier = writer.session.turns[request.number].number
    agreed = "".join(f"{_quoted(writer, each)} after " for each in writer.turn.prompts[:1])
    return f"{agreed}turn {earlier}: {text}"


def _quoted(writer: Writer, step: Step) -> str:
    text = step.excerpt or step.quote
    return f'"{words.one_line(writer.session.shorten(text))}"' if text else ""


def _checks(writer: Writer) -> Iterator[Line]:
    for check in telling_checks(writer):
        yield _row("Checked", ran(check), "red" if check.ok is False else "")
    if text := untested(writer):
        yield _row("" if writer.checks else "Checked", text, "yellow", height=2)


def telling_checks(writer: Writer) -> Iterator[LaterCheck]:
    """The tests and whatever failed, or else the last check. A step has only one."""
    checks = [] if writer.change.role is Role.PROSE else writer.checks
    tests = [each for each in checks if each.kind == "test"]
    failed = [each for each in checks if each.ok is False]
    for number in dict.fromkeys(each.step.number for each in [*tests, *failed] or checks[-1:]):
        own = [each for each in checks if each.step.number == number]
        yield next((each for each in (*failed, *tests) if each in own), own[-1])


def untested(writer: Writer) -> str:
    if not (missing := _missing(writer)):
        return ""
    claim = ", though the answer says that tests pass" if writer.claims_tests else ""
    return f"No {missing} that can have covered it ran after, in that session{claim}."


def ran(check: LaterCheck) -> str:
    outcome = {True: " and passed", False: " and failed", None: ""}[check.ok]
    command = f": {words.one_line(check.command)}" if check.command else ""
    return f"{_RAN[check.kind]} ran after{outcome}, at step {check.step.number}{command}"


def _row(name: str, text: str, style: str = "", height: int = 1) -> Line:
    return Line(text, style, lead=(("  " + name.ljust(_NAMES), "dim"),), height=height)
