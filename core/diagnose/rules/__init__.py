"""The rules. Each takes one turn, and yields its faults and findings."""

from collections.abc import Callable

from ...model import Turn
from ..faults import Found
from ..index import Index
from .destroyed_work import destroyed_work
from .failed_call import failed_call, unapplied_edit
from .failed_subagent import failed_subagent
from .failing_check import failing_check, false_success_or_regression, unchecked_edit
from .harness import cut_off, limit, provider_error
from .injection import injection
from .left_undone import left_undone, open_todos
from .loop import flip_flop, loop
from .no_answer import empty_answer, stopped
from .unfounded_claim import invented_value, unverified_claim, unwritten_file
from .weakened_check import bypassed_hook, weakened_check

# Causes come before their symptoms: this order settles ties in the ranking.
RULES: tuple[Callable[[Turn, Index], Found], ...] = (
    injection,
    destroyed_work,
    weakened_check,
    bypassed_hook,
    flip_flop,
    failed_subagent,
    unapplied_edit,
    false_success_or_regression,
    unverified_claim,
    loop,
    provider_error,
    limit,
    cut_off,
    failed_call,
    failing_check,
    unwritten_file,
    invented_value,
    empty_answer,
    left_undone,
    open_todos,
    stopped,
    unchecked_edit,
)
