"""A gate's result for the terminal."""

from ...compare.gate import Mark, Scorecard
from .layout import Line, Sheet

_STYLES = {Mark.PASS: "green", Mark.FAIL: "bold red", Mark.UNKNOWN: "bold yellow"}


def render(card: Scorecard) -> Sheet:
    overall = Mark.PASS if card.passed else Mark.FAIL
    lines = [Line(f"run {card.run_id}", "bold", ((f"{overall.upper()}  ", _STYLES[overall]),))]
    for criterion in card.criteria:
        mark = (f"  {criterion.result:<9}", _STYLES[criterion.result])
        lines.append(Line(criterion.detail, lead=(mark, (f"{criterion.name:<9}", "")), height=3))
    return Sheet(lines, widest=110)
