"""What a priced run's totals leave out, and how to fill it in."""

import shlex
from collections.abc import Iterator

from .. import words
from ..model import Charge, Gap, Purpose, Run, billed_charges, uncounted
from ..settings import PRICE_FORM, PRICES

_SEE_THE_BILL = "See the provider's bill."
_NAMED = 3
_UNCOUNTED = {
    None: "The record has only part of the usage of {}, such as an early count of output.",
    Purpose.COMPACTION: "The record lacks the usage of {} made to compact the history.",
    Purpose.TOOL: "The record lacks the usage of {} that tools made, as to search the web.",
}
_STALE_TOTAL = "The session went on after the harness last wrote down its own total."
_PARTIAL_TOTAL = "The harness's total leaves some requests out, such as those of subagents."


def missing_usage(run: Run) -> Iterator[Gap]:
    """Requests that were billed, and are not in the record in full."""
    found = uncounted(run)
    yield from found.gaps
    has_totals = any(charge.total for charge in run.header.charges)
    for purpose, count in found.requests.items():
        if purpose is Purpose.REMAINDER:
            yield Gap("usage", _STALE_TOTAL, "Import it again when it has ended.")
        elif has_totals:
            yield Gap("usage", _PARTIAL_TOTAL, _SEE_THE_BILL)
        else:
            said = _UNCOUNTED.get(purpose, _UNCOUNTED[None])
            yield Gap("usage", said.format(words.plural(count, "request")), _SEE_THE_BILL)


def missing_counts(run: Run) -> Iterator[Gap]:
    return _without_counts(billed_charges(run), "tokens")


def missing_prices(run: Run) -> Iterator[Gap]:
    charges = billed_charges(run)
    unpriced = [charge for charge in charges if charge.cost_usd is None]
    yield from _without_counts(unpriced, "cost")
    models = list(dict.fromkeys(charge.model for charge in unpriced if _has_counts(charge)))
    if None in models:
        said = "No cost was recorded, and the model is not named."
        yield Gap("cost", said, "Multiply the token counts by your provider's prices.")
    for model in list(filter(None, models))[:_NAMED]:
        name = words.one_line(model)
        setting = f"config set {shlex.quote(PRICES + name)} {PRICE_FORM}"
        fill = f"Give its prices for a million tokens: {setting}"
        yield Gap("cost", f"No cost was recorded, and {name} has no known price.", fill)
    if count := sum(charge.underpriced for charge in charges):
        said = f"The faster tier of {words.plural(count, 'request')} has no known price."
        yield Gap("cost", said, "The standard price was taken. " + _SEE_THE_BILL)


def _has_counts(charge: Charge) -> bool:
    return charge.tokens.input is not None and charge.tokens.output is not None


def _without_counts(charges: list[Charge], kind: str) -> Iterator[Gap]:
    """`missing_usage` tells of those that are marked as partial."""
    if any(not (_has_counts(charge) or charge.partial) for charge in charges):
        yield Gap(kind, "Some counts of tokens are missing or impossible.", _SEE_THE_BILL)
