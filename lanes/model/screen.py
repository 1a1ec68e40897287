"""A narration and a fork in the terminal."""

from collections.abc import Iterator

from ...core import words
from ...core.model import Keep, Run
from ...core.render.terminal.layout import BLANK, Line, Screen, aside, field, heading
from .fork import Forked
from .narration import ModelHypothesis, Narration


def render_narration(run: Run, narration: Narration) -> Screen:
    lines = [
        BLANK,
        heading(f"A model's hypotheses ({narration.model})"),
        aside("Only their quotes were checked. They are no part of the verdict."),
    ]
    for rank, hypothesis in enumerate(narration.hypotheses, 1):
        lines += [BLANK, *_hypothesis(run, rank, hypothesis)]
    if not (narration.hypotheses or narration.dropped):
        lines.append(Line("It proposed none."))
    if narration.dropped:
        dropped = words.plural(narration.dropped, "hypothesis", "hypotheses")
        lines += [BLANK, aside(f"Dropped {dropped} for want of a step and quote that exist.")]
    if narration.steps_left_out:
        unseen = words.plural(narration.steps_left_out, "step")
        lines.append(aside(f"The model was not shown {unseen}: see --max-chars."))
    if run.header.keep is not Keep.FULL:
        lines.append(aside(words.HOW_TO_KEEP_TEXT[run.header.keep]))
    return Screen(lines, max_width=110)


def render_fork(forked: Forked) -> Screen:
    parent = f"step {forked.from_step} of run {forked.forked_from} (A)"
    lines = [
        heading(f"Run {forked.run_id} (B) goes on from {parent}."),
        field("Stopped", forked.statement, 10),
    ]
    if forked.answered_by:
        lines.append(field("Answers", f"from A's {words.steps(forked.answered_by)}", 10))
    if forked.last_words:
        lines.append(field("It said", f'"{words.one_line(forked.last_words)}"', 10, height=4))
    return Screen([*lines, BLANK], max_width=110)


def _hypothesis(run: Run, rank: int, hypothesis: ModelHypothesis) -> Iterator[Line]:
    yield Line(hypothesis.statement, lead=((f"M{rank}. ", "magenta"),), height=None)
    for citation in hypothesis.evidence:
        step = run.steps[citation.step - 1]
        lead = ((f"    step {step.number}  ", "cyan"), (f"{words.label(step)}  ", ""))
        yield Line(f'"{citation.quote}"', lead=lead, height=2)
    if hypothesis.check:
        yield field("    Check", hypothesis.check, 11, height=3)
