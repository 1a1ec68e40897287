"""A gate's result: for the terminal, and as JUnit XML with a suite per run."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..compare.gate import Criterion, Grade, Scorecard
from .terminal.layout import Line, Screen

_STYLES = {Grade.PASS: "green", Grade.FAIL: "bold red", Grade.UNKNOWN: "bold yellow"}

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_scorecard(card: Scorecard) -> Screen:
    overall = Grade.PASS if card.passed else Grade.FAIL
    lines = [Line(f"run {card.run_id}", "bold", ((f"{overall.upper()}  ", _STYLES[overall]),))]
    for criterion in card.criteria:
        grade = (f"  {criterion.result:<9}", _STYLES[criterion.result])
        lines.append(Line(criterion.detail, lead=(grade, (f"{criterion.name:<9}", "")), height=3))
        lines += [Line(said, "dim", ((" " * 20, ""),), height=4) for said in _missing(criterion)]
    return Screen(lines, max_width=110)


def _missing(criterion: Criterion) -> list[str]:
    gaps = criterion.missing if criterion.result is Grade.UNKNOWN else ()
    return [f"{gap.statement} {gap.how_to_fill}" for gap in gaps]


def render_junit(cards: Sequence[Scorecard]) -> str:
    every = [criterion for card in cards for criterion in card.criteria]
    root = Element("testsuites", _counts(every), name="rundebug")
    for card in cards:
        suite = SubElement(root, "testsuite", _counts(card.criteria), name=f"run {card.run_id}")
        for criterion in card.criteria:
            _add_case(suite, card.run_id, criterion)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _counts(criteria: Sequence[Criterion]) -> dict[str, str]:
    failures = sum(criterion.result is not Grade.PASS for criterion in criteria)
    return {"tests": str(len(criteria)), "failures": str(failures), "errors": "0"}


def _add_case(suite: Element, run_id: str, criterion: Criterion) -> None:
    case = SubElement(suite, "testcase", classname=f"rundebug.{run_id}", name=criterion.name)
    detail = _NOT_XML.sub("\ufffd", criterion.detail)
    if criterion.result is Grade.PASS:
        SubElement(case, "system-out").text = detail
    else:
        failure = SubElement(case, "failure", type=criterion.result.value, message=detail)
        failure.text = _NOT_XML.sub("\ufffd", "\n".join([detail, *_missing(criterion)]))
