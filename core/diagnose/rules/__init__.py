"""The rules. Each takes one turn, and yields its incidents and findings."""

from collections.abc import Callable

from ...model import Turn
from ..index import Index
from ..wording import Found
from .claims import (
    failing_check,
    false_success_or_regression,
    invented_value,
    unchecked_edit,
    unverified_claim,
    unwritten_file,
)
from .damage import bypassed_hook, destroyed_work, injection, weakened_check
from .endings import cut_off, empty_answer, left_undone, limit, open_todos, provider_error, stopped
from .failed_call import failed_call, failed_subagent, nothing_worked, unapplied_edit
from .loop import flip_flop, loop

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
    nothing_worked,
    unwritten_file,
    invented_value,
    empty_answer,
    left_undone,
    open_todos,
    stopped,
    unchecked_edit,
)
