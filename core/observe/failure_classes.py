"""The messages that tell a failure's class, the most specific first.

Each line is one RE2 pattern, in any case. The group `subject` is what is missing or refused.
"""

from ..model import FailureClass

_SHORTHANDS = {
    "<QUOTED>": r"['\"`](?P<subject>[^'\"`\n]+)['\"`]",
    "<NAME>": r"['\"`]?(?P<subject>[^\s:;'\"`]+)['\"`]?",
    "<STATUS>": r"\b(?:HTTP(?:/[\d.]+)?|status(?:[ _]code)?|error|code)\"?:? ?",
}

_TABLE = {
    FailureClass.EDIT_MISMATCH: r"""
        string to replace not found|found \d+ matches (?:of|for)\b|\b0 occurrences found
        old_str(?:ing)?\b.*(?:not found|did not appear|not unique)|multiple occurrences of old_
        could not find (?:a match for|the string to replace|old_?string|the exact text)
        failed to find (?:expected lines|context)|patch does not apply|no replacement was performed
        hunk #?\d+.* (?:failed|not found)|search(?:/replace)? block.*(?:not match|failed to)
    """,
    FailureClass.UNREAD_FILE: r"""
        file has not been read|must read (?:the )?file
        modified since (?:it was |you )?(?:last )?read|file has been unexpectedly modified
    """,
    FailureClass.UNKNOWN_TOOL: r"""
        no such tool|unknown tool|unsupported (?:custom tool )?call|is not a valid tool
        \btool ['"`]?[\w.:-]+['"`]? (?:does not exist|not found|is not available)
    """,
    FailureClass.CONTEXT_OVERFLOW: r"""
        context[ _]?(?:length|window|size)[ _]?(?:exceeded|limit)|maximum context length
        (?:prompt|input) is too long|input token count.* exceeds|ran out of room in the model
        exceeds? (?:the )?(?:model's |available )?context
    """,
    FailureClass.MISSING_MODULE: r"""
        (?:no module named|cannot load such file --|ClassNotFoundException:) <NAME>
        (?:cannot find (?:module|package)|can't resolve) '(?P<subject>[^./'][^'\n]*)'
        can't locate <NAME> in @INC
        fatal error: <NAME>(?:: no such file| file not found)
        (?:error while loading shared libraries:|there is no package called) <NAME>
        \bpackage <NAME> does not exist
        (?:no required module provides package|no matching package named) <NAME>
        (?:can't find crate for|could not find gem|unable to locate package) <NAME>
        no matching distribution found for <NAME>
    """,
    FailureClass.ASSERTION: r"""
        ^E +assert\b|\bAssertion(?:Failed)?Error\b|\bassertion (?:.* )?failed|^ *expect\(received\)
    """,
    FailureClass.MISSING_PROGRAM: r"""
        command not found: <NAME>
        <NAME>: command not found
        sh: (?:line )?\d+: (?:exec: )?<NAME>: not found
        <QUOTED>(?: is not recognized as|: executable file not found)
        \b(?:env|make(?:\[\d+\])?): \W?(?P<subject>[\w.+-]+)\W?: no such file
        \bspawn(?:Sync)? <NAME> ENOENT
        (?:failed to spawn:|no such command:|\bposix_spawn) <QUOTED>
    """,
    FailureClass.DISK: r"no space left on device|disk quota exceeded|\bENOSPC\b|disk is full",
    FailureClass.MEMORY: r"""
        out of memory|\b(?:OutOf)?MemoryError\b|bad_alloc|OOMKilled
        cannot allocate memory|memory allocation of \d+ bytes failed
    """,
    FailureClass.QUOTA: r"""
        rate[ _-]?limit(?:ed|_?error|[ _]exceeded| reached)|too many requests|RESOURCE_EXHAUSTED
        insufficient[ _](?:quota|credits?|balance|funds)|credit balance
        quota (?:exceeded|exhausted)|exceeded your.* (?:quota|limit)|out of (?:extra usage|credits)
        (?:usage|spend(?:ing)?|session|weekly|hit your) limit|<STATUS>4(?:29|02)\b
    """,
    FailureClass.AUTHENTICATION: r"""
        \bunauthori[sz]ed\b|authentication[ _]?(?:failed|error|required)|bad credentials
        (?:invalid|incorrect|missing|expired)[ _](?:x-)?(?:api[ _-]?key|credentials|access token)
        token (?:has |is )?(?:expired|been revoked)|not (?:logged in|authenticated)|run /login
        permission denied \(publickey|could not read username|unable to locate credentials
        <STATUS>401\b
    """,
    FailureClass.BLOCKED: r"""
        ^[^\w\n"]*blocked\b|\bblocked by\b|was blocked\.|hook (?:error|declined|blocked|denied)
        \bcaptcha\b|content[ _](?:filter|policy)|usage policy|externally-managed-environment
        (?:denied|rejected) by (?:the )?(?:user|policy|sandbox)|tool use was (?:rejected|denied)
        requires approval|permission to use .* denied|requested permissions to|user doesn't want to
    """,
    FailureClass.LOCKED: r"""
        (?:database|table|file) is locked|\.lock': file exists|lock (?:is )?held by|locked by
        \bholds? (?:the )?\S*lock\b
        (?:could not|unable to|failed to) (?:get|acquire|obtain) (?:\w+ )*lock|deadlock detected
        address already in use|EADDRINUSE|is already (?:allocated|in use)|resource busy
    """,
    FailureClass.CONFLICT: r"""
        ^CONFLICT \(|have unmerged (?:paths|files)|would be overwritten by|divergent branches
        \((?:non-fast-forward|fetch first)\)|\bERESOLVE\b|ResolutionImpossible
    """,
    FailureClass.PERMISSION: r"""
        permission denied[:,] (?:\w+ )?<QUOTED>
        <NAME>: permission denied
        permission denied|operation not permitted|access (?:is )?denied|\bE(?:ACCES|PERM)\b
        read-only file system|^sudo:|403:? (?:client error: )?forbidden|<STATUS>403\b
    """,
    FailureClass.OVERLOADED: r"""
        \boverloaded(?:_error)?(?:$|["'.,])|internal server error|\bserver_error\b
        bad gateway|service unavailable|gateway time-?out|<STATUS>5(?:0[0-4]|2\d)\b
    """,
    FailureClass.NETWORK: r"""
        connection (?:refused|reset|error|closed|aborted|timed out)|socket hang up|fetch failed
        (?:could not|couldn't|cannot|failed to|unable to) (?:connect|resolve host)|no such host
        name or service not known|failure in name resolution|network is unreachable|no route to host
        \bE(?:CONNREFUSED|CONNRESET|NOTFOUND|NETUNREACH|AI_AGAIN|TIMEDOUT)\b
        certificate[ _]verify[ _]failed
        Connect(?:ion)?(?:Error|Exception)\b|stream disconnected
    """,
    FailureClass.TIMEOUT: r"""
        \btimed out\b|Timeout(?:Error|Exception|Expired)\b
        deadline exceeded|timeout (?:of )?\d+ ?m?s exceeded
    """,
    FailureClass.SYNTAX: r"""
        \b(?:syntax ?|parse |Indentation|Tab|JSONDecode)error\b|unexpected EOF while
    """,
    FailureClass.BAD_ARGUMENTS: r"""
        InputValidationError|failed to parse function arg|missing (?:\d+ )?required|\bEISDIR\b
        (?:invalid|unrecognized|unknown|unexpected) (?:tool )?(?:argument|option|parameter|flag)
        (?:argument|parameter|property|field)s?\b.* (?:is|are) (?:required|missing)
        (?:argument|parameter)s?\b.* (?:must|expected to) be one of
        invalid choice|illegal option|(?:^|: )usage:
    """,
    FailureClass.NOT_FOUND: r"""
        (?:no such file or directory[:,](?: \w+)?|cannot find module|can't open file) <QUOTED>
        <NAME>: no such file or directory
        (?:file|directory|path) (?:not found|does not exist): <NAME>
        no such (?:file|table|column)|\bnot found\b|does not exist|\bENOENT\b|<STATUS>404\b
        not a git repository|unknown revision|did not match any file
        no rule to make target|missing script
    """,
}


def _expand(line: str) -> str:
    for shorthand, pattern in _SHORTHANDS.items():
        line = line.replace(shorthand, pattern)
    return "(?i)" + line.strip()


MESSAGES = [
    (failure_class, _expand(line))
    for failure_class, lines in _TABLE.items()
    for line in lines.strip().split("\n")
]
