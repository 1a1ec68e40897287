"""Two runs side by side: where they diverge, then what differs."""

from collections.abc import Iterator, Sequence

from ... import words
from ...compare.diff import CallDiff, CallSummary, ComparedRun, Difference, Divergence, ValueDiff
from .layout import BLANK, Line, Screen, Styled, aside, column, field, heading, more_in_json

_SHOWN = 12  # rows in a section; --json has them all
_A, _B = ("A  ", "bold magenta"), ("B  ", "bold blue")
_INDENT = ("  ", "")


def render_diff(difference: Difference) -> Screen:
    a, b = difference.a, difference.b
    lines = [heading(_answer(difference)), *_side(_A, a), *_side(_B, b)]
    if difference.divergence:
        lines += [BLANK, *_divergence(difference.divergence)]
    if len(difference.calls) > 1:
        lines += [BLANK, *_calls(difference)]
    for title, changes in (
        ("Files changed", difference.files),
        ("Checks, by last result", difference.checks),
        ("Totals", _totals(a, b)),
    ):
        if changes:
            lines += [BLANK, *_table(title, changes)]
    if not difference.by_text:
        lines += [BLANK, aside("A run kept no text, so only kinds of call and outcomes count.")]
    return Screen(lines, max_width=110)


def _answer(difference: Difference) -> str:
    a, b = difference.a, difference.b
    if difference.same:
        differs_elsewhere = _totals(a, b) or a.summary != b.summary
        return "No difference in what they did." if differs_elsewhere else "No difference."
    if a.verdict is not b.verdict:
        return f"The verdicts differ: A {words.verdict(a.verdict)}, B {words.verdict(b.verdict)}."
    return f"The runs differ, with the same verdict: {words.verdict(a.verdict)}."


def _side(letter: Styled, side: ComparedRun) -> Iterator[Line]:
    name = (f"{side.run_id} · {side.format}  ", "dim")
    yield Line(words.one_line(side.summary), lead=(letter, name), height=2)


def _divergence(divergence: Divergence) -> Iterator[Line]:
    if divergence.after:
        yield heading(f"They part after {words.plural(divergence.after, 'call')} in common")
    else:
        yield heading("They part at the first call")
    for letter, call in ((_A, divergence.a), (_B, divergence.b)):
        yield _call(letter, call) if call else Line("no more calls", "dim", (_INDENT, letter))
    if divergence.a and divergence.b and _is_alike(divergence.a, divergence.b):
        yield Line("The edits write different text.", "yellow", (_INDENT,))


def _is_alike(a: CallSummary, b: CallSummary) -> bool:
    return (a.tool, a.line, a.outcome) == (b.tool, b.line, b.outcome)


def _call(letter: Styled, call: CallSummary, remark: str = "") -> Line:
    lead = (_INDENT, letter, (f"step {call.step:<5}", "cyan"), (column(call.tool, 14) + "  ", ""))
    said = words.joined(call.outcome, remark)
    return Line(call.line, lead=lead, tail=((said, "yellow"),) if said else ())


def _calls(difference: Difference) -> Iterator[Line]:
    kinds = [change.kind for change in difference.calls]
    counts = {
        "alike": difference.shared,
        "only in A": kinds.count("only_a"),
        "only in B": kinds.count("only_b"),
        "with another outcome": kinds.count("outcome"),
        "writing other text": kinds.count("content"),
    }
    yield field("Calls", words.joined(*(f"{n:,} {how}" for how, n in counts.items() if n)), 7)
    listed = _sample(difference.calls)
    for change in listed:
        yield from _change(change)
    yield from more_in_json(len(kinds) - len(listed))


def _sample(changes: Sequence[CallDiff]) -> Sequence[CallDiff]:
    """The first changes of each run, however many calls the other made before them."""
    if len(changes) <= _SHOWN:
        return changes
    of_a = [index for index, change in enumerate(changes) if change.a][: _SHOWN // 2]
    of_b = [index for index, change in enumerate(changes) if change.b][: _SHOWN // 2]
    return [changes[index] for index in sorted({*of_a, *of_b})]


def _change(change: CallDiff) -> Iterator[Line]:
    if change.a:
        yield _call(_A, change.a)
    if change.b:
        remarks = {"content": "other text", "outcome": "" if change.b.outcome else "no failure"}
        yield _call(_B, change.b, remarks.get(change.kind, ""))


def _totals(a: ComparedRun, b: ComparedRun) -> list[ValueDiff]:
    """Times always differ, so they are shown only beside something else that does."""
    both = (a.totals, b.totals)
    rows = [
        ValueDiff("tool calls", *(f"{totals.tool_calls:,}" for totals in both)),
        ValueDiff("tokens", *map(words.tokens, both)),
        ValueDiff("cost", *(words.cost(totals, "unknown") for totals in both)),
    ]
    rows = [row for row in rows if row.a != row.b]
    times = [words.duration(totals.seconds) for totals in both]
    return [*rows, ValueDiff("time", *times)] if rows and times[0] != times[1] else rows


def _table(title: str, changes: Sequence[ValueDiff]) -> Iterator[Line]:
    shown = changes[:_SHOWN]
    width = max(len(value or "-") for change in shown for value in (change.a, change.b))
    width = max(width, 12) + 2
    letters = tuple((letter.ljust(width), style) for letter, style in (_A, _B))
    yield Line(title, "bold", tail=letters)
    for change in shown:
        values = tuple(((value or "-").ljust(width), "") for value in (change.a, change.b))
        yield Line(words.one_line(change.name), lead=(_INDENT,), tail=values)
    yield from more_in_json(len(changes) - len(shown))
