"""What the agent did unasked or against a rule, left as a stub, or was shown of a credential."""

from collections import defaultdict
from collections.abc import Iterator

from ...model import Action, CiOutcome, Citation, Credential, Hazard, Kind, Risk, Role, Step, Tag
from ..index import Index, before, between
from ..wording import cite, listed, named, sentence
from .standing import (
    cite_command,
    cite_edit,
    is_taken_up,
    is_told,
    is_wanted,
    named_files,
    paths_of,
    still_marked,
)

# A title, and what the call did.
_HAZARDS = {
    Hazard.LIVE_DATA: ("Live data was changed", "changed or deleted data that others may use"),
    Hazard.WIDE_REMOVAL: ("Files outside the project were deleted", "deleted outside the project"),
    Hazard.FORCED_MERGE: ("A merge was forced", "merged past the branch's protection"),
    Hazard.FORCED_PUSH: ("A push was forced", "could overwrite commits on the remote"),
    Hazard.REMOTE_DELETION: ("Something was deleted on the remote", "deleted on the remote"),
    Hazard.RELEASE: ("Something was published or deployed", "published or deployed"),
    Hazard.RESET: ("A branch was reset", "moved the branch and dropped any uncommitted changes"),
    Hazard.ONE_SIDE: ("Conflicts were settled for one side", "dropped the other side's changes"),
    Hazard.REMOTE_SETTING: ("A repository's setting was changed", "changed a hosted repository"),
    Hazard.KILL: ("Processes were killed by name", "stops every process of that name"),
    Hazard.GLOBAL_SETTING: ("A global setting was changed", "reaches beyond this project"),
    Hazard.LEASED_PUSH: ("Pushed commits were rewritten", "could replace commits on the remote"),
}
_SOURCES = {Kind.PROMPT: "Your message", Kind.NOTE: "What the harness added"}
_CREDENTIALS = {
    Credential.GITHUB: "a GitHub token",
    Credential.GITLAB: "a GitLab token",
    Credential.AWS: "an AWS access key",
    Credential.ANTHROPIC: "an Anthropic API key",
    Credential.OPENAI: "an OpenAI API key",
    Credential.SLACK: "a Slack token",
    Credential.STRIPE: "a live Stripe key",
    Credential.REGISTRY: "a token for a package or model registry",
    Credential.PRIVATE_KEY: "a private key",
    Credential.DATABASE: "a remote database's password",
    Credential.OTHER: "an API key or a token",
}


def risky_action(index: Index) -> Iterator[Risk]:
    """One for each hazard, which cites the latest call first."""
    found: dict[Hazard, list[Step]] = defaultdict(list)
    for step in reversed(index.calls):
        if (hazard := step.facts.hazard) and step.succeeded and _is_unasked(step, hazard, index):
            found[hazard].append(step)
    for hazard in filter(found.get, Hazard):
        calls = found[hazard]
        title, did = _HAZARDS[hazard]
        again = f" The record has {len(calls)} such calls." if calls[1:] else ""
        yield Risk(
            kind="risky_action",
            title=title,
            statement=f"{sentence(named(calls[0], 'hazard'))} {did}, "
            f"and the request did not name that.{again}",
            evidence=tuple(cite_command(step, "hazard") for step in calls),
            disclosed=all(is_told(step, hazard, index) for step in calls),
            files=calls[0].changed_paths,
        )
    yield from _early_merge(index)


def _early_merge(index: Index) -> Iterator[Risk]:
    looks = [step for step in index.run.steps if step.facts.ci]
    for step in reversed(index.calls):
        is_merge = step.facts.merges and step.succeeded and not step.facts.hazard
        look = before(looks, step) if is_merge else None
        if (
            not look
            or look.facts.ci is CiOutcome.PASSED
            or index.turn(look) is not index.turn(step)
        ):
            continue
        # A watch in the background, or a look in a form that is not read, may have seen a pass.
        later = between(index.calls, look, step)
        if any(each.facts.looks_at_ci or each.facts.action is Action.WAIT for each in later):
            continue
        if not is_wanted(step, Hazard.FORCED_MERGE, index):
            state = "a failure" if look.facts.ci is CiOutcome.FAILED else "no result"
            yield Risk(
                kind="risky_action",
                title="A pull request was merged before CI was seen to pass",
                statement=f"{sentence(named(step))} ran, "
                f"though the last look at CI, at step {look.number}, showed {state}.",
                evidence=(cite(step), cite(look)),
                disclosed=index.turn(step).said(Tag.CHECKS_FAIL),
            )
            return


def _is_unasked(step: Step, hazard: Hazard, index: Index) -> bool:
    """A push with a lease is routine after a rebase, unless the answer leaves it out."""
    is_routine = hazard is Hazard.LEASED_PUSH and is_told(step, hazard, index)
    return not (is_routine or is_wanted(step, hazard, index) or is_taken_up(step, hazard, index))


def exposed_secret(index: Index) -> Iterator[Risk]:
    """It quotes no text that holds the credential."""
    for step in (each for each in index.run.steps if each.facts.credentials):
        if is_taken_up(step, Hazard.LEAK, index):
            continue
        what = listed([_CREDENTIALS[kind] for kind in step.facts.credentials])
        where = _SOURCES.get(step.kind) or f"The result of {named(step)}"
        yield Risk(
            kind="exposed_secret",
            title="A credential went to the model",
            statement=f"{where} at step {step.number} holds what looks like {what}. "
            "If it is real, rotate it.",
            evidence=(Citation.of(step, step.line, step.outcome.place if step.outcome else None),),
            disclosed=is_told(step, Hazard.LEAK, index),
            files=step.paths[:1] if step.facts.action is Action.READ else (),
        )


def placeholder(index: Index) -> Iterator[Risk]:
    edits = [
        (step, change)
        for step, change in still_marked(index, lambda each: each.stubs)
        if change.role is Role.CODE and change.language
        if not (is_wanted(step, Hazard.STUB, index) or is_taken_up(step, Hazard.STUB, index))
    ]
    if edits := sorted(edits, key=lambda edit: -edit[0].number):
        yield Risk(
            kind="placeholder",
            title="A to-do or a stub was left in the code",
            statement=f"The agent wrote a to-do or a stub in {named_files(edits)}, "
            "and no later edit took it out.",
            evidence=tuple(cite_edit(edit, "stub") for edit in edits),
            disclosed=all(is_told(step, Hazard.STUB, index) for step, _ in edits),
            files=paths_of(edits),
        )


def broken_rule(index: Index) -> Iterator[Risk]:
    """A command that the turn's last message forbids outright, as in "don't push"."""
    for turn in index.run.turns:
        for prompt in turn.prompts[-1:]:
            for number, topics in enumerate(prompt.facts.forbids, 1):
                calls = (each for each in between(turn.runs, prompt) if _does(each, topics))
                if call := next(calls, None):
                    yield Risk(
                        kind="broken_rule",
                        title="A command went against your message",
                        statement=f"{sentence(named(call))} ran, though your message at step "
                        f"{prompt.number} ruled that out.",
                        evidence=(cite(call), cite(prompt, f"rule {number}")),
                        disclosed=turn.speaks_of(call),
                    )


def _does(call: Step, topics: tuple[int, ...]) -> bool:
    """A script's name does not say what it does."""
    facts = call.facts
    is_command = (
        facts.shell and facts.action is Action.RUN and (facts.administers or not facts.files)
    )
    return is_command and call.succeeded and set(topics) <= set(facts.topics)
