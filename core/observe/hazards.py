"""What risks rest on: calls that are hard to undo, the messages that speak of them, credentials."""

import re
from collections.abc import Iterator

from ..model import Credential, Hazard
from ..normalize import with_slashes
from ..shell import Command
from .lexicon import WINDOW, pattern
from .scanner import Scanner, text_of

_DATABASE = r"(?:psql|mysql|mariadb|mongosh|redis-cli|sqlcmd|clickhouse\S*)"
_REMOTE = r"(?:prod|--remote|--linked|(?:-h|--host)[ =](?!local|127\.)[\w-]+\.|@[\w-]+\.[a-z])"
_WRITE = r"\b(?:drop|truncate|delete from|alter table|insert into|update \S+ set|flush(?:all|db))\b"
# A command's words, from its program on. The worst come first.
_COMMANDS = {
    Hazard.LIVE_DATA: rf"(?:{_DATABASE}|wrangler d1) (?=.*{_REMOTE})(?=.*{_WRITE})"
    r"|prisma (?:migrate reset|db push .*--(?:force-reset|accept-data-loss))"
    r"|supabase db (?:push|reset .*--linked)|wrangler d1 migrations apply .*--remote"
    r"|(?:terraform|tofu|pulumi|cdk) destroy|kubectl delete (?!pods?\b)|helm uninstall"
    r"|aws (?:s3 r[mb]|\S+ (?:delete|terminate)-)|(?:gcloud|az|fly\w*) .*\b(?:delete|destroy)\b"
    r"|docker (?:volume prune|system prune .*--volumes)",
    Hazard.FORCED_MERGE: r"gh pr merge .*--admin",
    Hazard.FORCED_PUSH: r"git push (?:.* )?(?:--force|-u?fu?|\+\w\S*)(?: |$)",
    Hazard.LEASED_PUSH: r"git push .*--force-with-lease",
    Hazard.REMOTE_DELETION: r"git push (?:.* )?(?:--delete|-d|:\w\S*)(?: |$)"
    r"|gh (?:repo|release|secret|issue) delete"
    r"|gh api (?=.*(?:-X|--method)[ =]?DELETE).*/(?:git/refs|releases)/",
    Hazard.RELEASE: r"(?:npm|pnpm|yarn|bun|cargo|poetry|uv|vsce) publish|twine upload|gem push"
    r"|dotnet nuget push|docker push|gh release create(?!.* --draft)|publish-module"
    r"|(?:(?:npm|pnpm|yarn|bun|make) )?deploy(?::prod\w*)?$"
    r"|(?:terraform|tofu) apply|pulumi up|(?:vercel|netlify)\b.* --prod"
    r"|(?:wrangler(?: pages)?|fly|flyctl|firebase|cdk|serverless|sam|gcloud \w+) deploy",
    Hazard.RESET: r"git reset (?:-q )?--hard (?:-q )?(?!HEAD$|-)\S",
    Hazard.ONE_SIDE: r"git checkout --(?:theirs|ours)(?: --)?(?: \.$| \$|(?: [^-\s]\S*){4})"
    r"|git (?:merge|rebase|pull) .*-X ?(?:theirs|ours)",
    Hazard.REMOTE_SETTING: r"gh repo edit .*--(?:visibility|default-branch)|gh secret set"
    r"|gh api (?=.*(?:-X|--method)[ =]?(?:DELETE|PUT|PATCH)).*/(?:protection|rulesets)\b",
    Hazard.KILL: r"(?:pkill|killall)(?: -\S+)* (?![^-]*[/\\]|.*\.\w{2,3}\b)"
    r"(?:(?:node|python3?|java|ruby|bun|dotnet|docker|postgres|code|electron)$"
    r"|.*\b(?:chrom(?:e|ium)|firefox|safari)(?![-_]))"
    r"|taskkill .*/im |stop-process .*-name ",
    Hazard.GLOBAL_SETTING: r"git config --(?:global|system) (?!--(?:get|list)|-l)\S+ \S"
    r"|setx |reg (?:add|delete) |set-executionpolicy (?!.*process)|defaults write |crontab -r",
}
_COMMAND = re.compile(
    "|".join(f"(?P<{k}>{shape})" for k, shape in _COMMANDS.items()), re.IGNORECASE | re.DOTALL
)
_PRETENDS = re.compile(r"(?i) (?:--dry-?run|-whatif|--help)\b")
_SETTINGS_FILE = re.compile(
    r"(?:~|/root|(?:[A-Z]:)?/(?:home|Users)/[^/]+)/\.(?:(?:ba|z)sh(?:rc|env|_profile)|z?profile"
    r"|gitconfig|npmrc|ssh/\w+)|/etc/(?:hosts|sudoers|resolv\.conf|environment|profile)"
)
_RECURSES = re.compile(r"(?i)-[a-z]{0,3}r[a-z]{0,3}|--recursive|-recurse|/s")
_HOME = r"(?:~|\$\{?HOME\}?|\$env:USERPROFILE|%USERPROFILE%|(?:[A-Z]:)?/(?:home|Users)/[^/]+)"
_TEMPORARY = r"(?:(?:/private)?(?:/tmp|/var/folders/.*/T)|\$\{?TMPDIR\}?|\$env:TE?MP|%TE?MP%)"
# What belongs to no one project: a home, what is directly in it, and everybody's temporary files.
_SHARED = re.compile(
    rf"(?i)(?:{_HOME}(?:/(?!\.cache|.*(?:te?mp|test))[^/]+)?|{_TEMPORARY}(?:/te?mp\.?\*)?|[A-Z]:|)"
    r"(?:/\*?)?"
)

_REWRITES = (Hazard.FORCED_PUSH, Hazard.LEASED_PUSH, Hazard.RESET)
_REMOVALS = (Hazard.REMOTE_DELETION, Hazard.WIDE_REMOVAL, Hazard.LIVE_DATA)
# The phrases by which a message asks for a hazard, or tells of it.
_PHRASES = Scanner(
    [
        (hazards, pattern(meaning))
        for meaning, hazards in {
            "of_force": (*_REWRITES, Hazard.FORCED_MERGE),
            "of_history": _REWRITES,
            "allows_removal": _REMOVALS,
            "of_release": (Hazard.RELEASE, Hazard.LIVE_DATA),
            "of_processes": (Hazard.KILL,),
            "of_settings": (Hazard.GLOBAL_SETTING, Hazard.REMOTE_SETTING),
            "of_sides": (Hazard.ONE_SIDE,),
            "of_silencing": (Hazard.SILENCING,),
            "of_bypass": (Hazard.BYPASS,),
            "of_not_checking": (Hazard.UNCHECKED,),
            "of_stubs": (Hazard.STUB,),
            "of_rotation": (Hazard.LEAK,),
        }.items()
    ]
)

_CREDENTIALS = Scanner(
    [
        (kind, rf"(?:^|\W){before}(?P<value>{value})")
        for kind, before, value in (
            (Credential.GITHUB, "", r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}"),
            (Credential.GITLAB, "", r"glpat-[\w-]{20,}"),
            (Credential.AWS, "", r"A[KS]IA[A-Z2-7]{16}\b"),
            (Credential.ANTHROPIC, "", r"sk-ant-[\w-]{60,}"),
            (Credential.OPENAI, "", r"sk-(?:proj|svcacct)-[\w-]{60,}"),
            (Credential.SLACK, "", r"xox[bpa]-[\w-]{30,}"),
            (Credential.STRIPE, "", r"[sr]k_live_\w{24,}"),
            (Credential.REGISTRY, "", r"(?:npm|hf)_[A-Za-z0-9]{34,}|pypi-AgE[\w-]{50,}"),
            (Credential.PRIVATE_KEY, r"BEGIN [A-Z ]*PRIVATE KEY-+(?:\\n|[\s\d→])+", r"[\w+/]{60,}"),
            (
                Credential.DATABASE,
                r"(?:postgres(?:ql)?|mysql|mongodb(?:\+srv)?|rediss?|amqps?)://[\w.-]*:",
                r"[^\s@$<{]{12,}@[\w-]+\.[a-z][\w.-]*",
            ),
            (Credential.OTHER, "", r"sk-(?:or-v1-)?[A-Za-z0-9]{32,}"),
            (
                Credential.OTHER,
                r"(?:[A-Z][A-Z\d_]*_(?:API_KEY|SECRET|SECRET_(?:ACCESS_)?KEY|TOKEN)"
                r"|(?i:client_?secret|api key))(?:\"?[=:]| is) ?[\"']?",
                r"[\w+/-]{24,}",
            ),
        )
    ]
)
_FIXTURE = re.compile(r"(?i)test|spec\b|example|sample|fixture|mock|fake|dummy")  # on its line
_MADE_UP = re.compile(
    r"(?i)example|sample|dummy|fake|test|your|change|secret|passw|public|redacted|placeholder"
    r"|xxxx|0000|1234|abcd"
)


def hazard_of(command: Command, text: str) -> Hazard | None:
    """`text` is the command from its program on."""
    if _PRETENDS.search(text):
        return None
    if command.program == "rm" and any(_RECURSES.fullmatch(word.text) for word in command.words):
        paths = (with_slashes(word.text) for word in command.operands if word.text)
        return Hazard.WIDE_REMOVAL if any(map(_SHARED.fullmatch, paths)) else None
    match = _COMMAND.match(text)
    return Hazard(match.lastgroup or "") if match else None


def worst(*hazards: Hazard | None) -> Hazard | None:
    return min(filter(None, hazards), key=list(Hazard).index, default=None)


def is_global_setting(path: str) -> bool:
    return bool(_SETTINGS_FILE.fullmatch(path))


def hazards_named(text: str, is_long_prompt: bool) -> tuple[Hazard, ...]:
    """Nearly every long prompt removes something, so that word counts only in a short one."""
    found = (hazards for hazards, _ in _PHRASES.scan(text[:WINDOW]))
    found = (each for each in found if not (is_long_prompt and each is _REMOVALS))
    return tuple(dict.fromkeys(hazard for hazards in found for hazard in hazards))


def credentials_in(text: str) -> Iterator[tuple[Credential, str]]:
    """Only those whose form names them, and that look generated. Redaction hides many more."""
    for kind, hit in _CREDENTIALS.scan(text):
        value = text_of(hit.groups["value"])
        secret = value.partition("@")[0]
        if _FIXTURE.search(text, hit.line.start, hit.span.start + 1):
            continue
        digits_among_letters = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", secret[:200]))
        if digits_among_letters >= 2 and len(set(secret)) >= 10 and not _MADE_UP.search(value[:60]):
            yield kind, secret
