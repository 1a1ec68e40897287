"""What becomes of a run that an older version stored, when its store is migrated."""

from msgspec.structs import replace

from .core.ingest.second_redaction import redact_again
from .core.model import Charge, Kind, Run
from .core.redact import Redactor

# Version 0.1.0 stored its list-price estimates, marked just as a harness's own are. Only a run's
# format tells the two apart. In a format that can hold either, the stored one stands.
_ESTIMATE_ONLY_TOTALS = frozenset({"claude", "claude-stream", "hermes"})
_NEVER_ESTIMATE = frozenset(
    {"anthropic", "atif", "codex", "codex-exec", "gemini", "hermes-trace"}
    | {"mini-swe-agent", "openai", "openhands", "sharegpt", "swe-agent"}
)


def upgraded(run: Run, redactor: Redactor) -> Run:
    """Redacted by today's rules, which read each message in the light of the ones before."""
    redactor.learn_folder(run.session.folder or "")
    for step in run.steps:
        body = step.body
        said = (body and body.text) or step.excerpt
        for text in [said] if said else step.quotes.values() if step.facts.message else ():
            redactor.learn_message(text, by_person=step.kind is Kind.PROMPT)
        if step.kind is Kind.CALL:
            redactor.learn_call(step.call_id, (body and body.arguments) or {"line": step.line})
            redactor.learn_result(
                step.call_id, (body and body.result) or step.quotes.get("failure", "")
            )
    if run.header.facts_version == 1:
        charges = (_without_list_price(each, run.header.format) for each in run.header.charges)
        run = replace(run, header=replace(run.header, charges=tuple(charges)))
    return redact_again(run, redactor)


def _without_list_price(charge: Charge, format: str) -> Charge:
    ours = format in _NEVER_ESTIMATE or (format in _ESTIMATE_ONLY_TOTALS and not charge.total)
    return replace(charge, cost_usd=None, estimated=False) if charge.estimated and ours else charge
