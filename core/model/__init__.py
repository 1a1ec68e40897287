"""The data model, from what an adapter yields to what the rules conclude."""

from .diagnosis import (
    Citation,
    Confidence,
    Diagnosis,
    Finding,
    Incident,
    Verdict,
    distinct,
    finding,
)
from .events import About, Edit, Event, Intent, Item, NewRun, Omitted, Private, Result, Todo, Usage
from .facts import (
    CLAIMS,
    FACTS_VERSION,
    Check,
    CheckKind,
    Excerpt,
    Facts,
    Failure,
    FailureClass,
    Feedback,
    FileChange,
    Harm,
    Message,
    Observation,
    Role,
    Tag,
    Tampering,
)
from .run import (
    Charge,
    Experiment,
    Header,
    Price,
    Review,
    ReviewedIncident,
    Run,
    SessionInfo,
)
from .steps import Body, Outcome, Step
from .terms import (
    FAILED,
    LOOKS,
    NO_RESULT,
    Action,
    Attachment,
    Gap,
    Json,
    JsonObject,
    Keep,
    Kind,
    Place,
    Purpose,
    Redacted,
    RedactedJson,
    Scope,
    Status,
    Stop,
    Tier,
    Tokens,
    plain,
)
from .totals import LOST_STEPS, Totals, billed_charges, sum_known, totals_of, uncounted
from .turns import IDLE, StepLists, Turn, by_agent, started_by, turns_of
