"""What an adapter yields. Text here is raw, so these objects live in memory only."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Generic, TypeVar

from msgspec import Struct

from .facts import Observation
from .terms import (
    Action,
    Attachment,
    Gap,
    Json,
    Keep,
    Kind,
    Place,
    Purpose,
    Scope,
    Status,
    Stop,
    Tier,
    Tokens,
)

T = TypeVar("T")


class Edit(Struct, frozen=True):
    """One change to one file: `old` becomes `new`.

    Without `old`, `new` is the whole file. Without `new`, the file is deleted.
    """

    path: str
    old: str | None
    new: str | None
    everywhere: bool = False  # every occurrence of `old`, not only one


class Result(Struct):
    """What a tool answered."""

    place: Place
    text: str = ""  # the output itself, taken out of the harness's wrapping
    status: Status | None = None
    exit_code: int | None = None
    time: float | None = None
    attachments: tuple[Attachment, ...] = ()
    # The harness's own record of what the call changed, in whole lines. A path may be empty if the
    # call names one file.
    edits: tuple[Edit, ...] = ()


class Event(Struct):
    """One thing that happened.

    A call's result may come with it, or later as an event of kind `result` with the same
    `call_id`. It then goes to the oldest open call of that agent with that id.
    """

    kind: Kind
    place: Place
    text: str = ""  # on a call: what the model said as it made it
    thinking: str = ""
    time: float | None = None  # seconds since the epoch
    agent: str | None = None  # any stable key for a subagent; None for the main agent
    parent_call: str | None = None  # the id of the call that started this subagent
    speaker: str | None = None  # a name, where several agents share one conversation
    response: str | None = None  # a reply joins the next reply or call that has the same key
    stop: Stop | None = None
    attachments: tuple[Attachment, ...] = ()
    call_id: str | None = None
    tool: str | None = None
    arguments: dict[str, Json] | None = None
    action: Action | None = None  # only for a tool whose name does not tell
    result: Result | None = None
    observed: Observation | None = None  # carried by an export that no longer has the text
    mid_turn: bool = False  # a prompt that was typed while the agent worked, so it opens no turn
    copied: bool = False  # from a fork's parent, in a form that no longer matches the original
    dismissed: bool = False  # carried by an export; see `Step.dismissed`
    dismissed_risks: tuple[str, ...] = ()
    folder: str | None = None  # where a call starts; a folder in its arguments is relative to it


class Usage(Struct):
    """What one model request used or, with `total`, what the harness says many used.

    Yield a request's usage before its events. Where a run has any total, the totals are its
    bill and the requests only show how it was spread.
    """

    tokens: Tokens
    model: str | None = None
    cost_usd: float | None = None
    estimated: bool = False  # the cost is an estimate, not what was billed
    partial: bool = False  # the counts are only a lower bound
    total: bool = False
    agent: str | None = None
    key: str | None = None  # of several with one key, the one with the most output counts
    time: float | None = None
    seconds: float | None = None
    purpose: Purpose | None = None
    tier: Tier | None = None
    inference_geo: bool = False  # it had to be served in the United States, which costs more
    web_searches: int = 0
    underpriced: bool = False  # the cost is a lower bound, though the counts are whole
    sample: bool = False  # not billed: it shows what the harness charged for these tokens


class NewRun(Struct):
    """What follows is another run. The first run of a file needs none."""

    keep: Keep = Keep.FULL  # the most that the source still holds


class Private(Struct):
    """An identifier, such as the session's, to hide wherever it shows in the text."""

    value: str


class Omitted(Struct):
    """What the source holds and the run leaves out. Its secrets may still show in the run.

    Give a message as its event, and anything else as text or JSON. Only the first pass reads them.
    """

    values: "Iterable[Item | Json]"


class About(Struct):
    """Which session a run is. It can come anywhere in the run, and later values replace earlier."""

    session: str | None = None  # the harness's id, the same however far the session has grown
    folder: str | None = None  # where the agent worked
    title: str | None = None
    project: str | None = None  # the root that `folder` belongs to, where that is known
    harness: str | None = None  # the format whose sessions have the same ids, if not this one
    version: str | None = None  # of the harness
    family: str | None = None  # the same for a session and its forks, if not `session`
    exported_from: str | None = None  # the id of the run that this one is an export of
    scope: Scope | None = None  # what that export was limited to
    branch: str | None = None  # of git. The earlier ones are kept too
    branch_since: float | None = None  # the time of the first record on it


Item = Event | Usage | Gap | NewRun | Private | Omitted | About


class Todo(Struct, frozen=True):
    text: str
    done: bool


class Intent(Struct, frozen=True):
    """What a call asks for, in terms that hold for every harness."""

    action: Action
    command: str | None = None  # a shell command line
    code: str | None = None  # a program to evaluate, in any language
    paths: tuple[str, ...] = ()  # the files or URLs that it reads, searches or edits
    text: str | None = None  # a search's pattern, a subagent's goal, a question, a final answer
    title: str | None = None  # of a subagent's goal, in a few words
    edits: tuple[Edit, ...] = ()  # empty for an edit whose change is not given as text
    todos: tuple[Todo, ...] | None = None  # the whole list as it now stands
    on_guide: bool = False  # it names a file that is written for agents to read and follow
    asks_approval: bool = False  # it runs only if the person allows it
    executes: bool | None = None  # whether a tool that is no shell can run the project, if known
    folder: str | None = None  # where the call runs, if the harness says so


class Lazy(Generic[T]):
    """Values that are made anew each time they are iterated, and never if they are not."""

    def __init__(self, make: Callable[[], Iterable[T]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[T]:
        return iter(self._make())


def split_before(items: Iterable[T], opens: Callable[[T], bool]) -> Iterator[Iterator[T]]:
    """Groups of items, a new one at each that `opens` it. Use each before taking the next."""
    opened = 0

    def group_of(item: T) -> int:
        nonlocal opened
        opened += opens(item)
        return opened

    return (group for _, group in groupby(items, group_of))
