"""The ways in which code, configuration and prose put a value beside its name.

Names are found by their stems in one pass. Each syntax is then tried at the name, in a window.
"""

import re
from collections.abc import Iterator
from itertools import islice
from string import ascii_letters, digits
from typing import NamedTuple

from . import passwords, values
from .entropy import follows_id_label
from .labels import STEMS, Label, label_of
from .literals import longest_of
from .rules import MOST_MATCHES, ScanError
from .spans import Span
from .values import LINE, Binding, read_value


class Syntax(NamedTuple):
    after: re.Pattern[bytes]  # what leads from the name to the value
    binding: Binding
    before: re.Pattern[bytes] | None  # what must stand before the name


def _syntax(after: str, binding: Binding, before: str = "") -> Syntax:
    ending = re.compile(rf"(?:{before})\Z".encode()) if before else None
    return Syntax(re.compile(after.encode()), binding, ending)


_CLOSE = r"""(?:\\{0,7}["'`]|\*\*)?\]?"""  # what ends a quoted, bold or subscripted name
_SPACE = rf"(?:{LINE}|[ \t])"
_TYPE = r"(?:: ?[&\w][\w.\[\]<>|?' ]{0,40}?| (?:string|As String)|\[\d*\])"
_SIGN = r"(?:=>|:=|\?=|[=!]==?+(?= ?[^\sa-z])|=(?!=)|<-|:(?!:)|：|＝|は|是|为|는|은)"  # noqa: RUF001
_FIELD = r"""(?:\\*["']|--)?(?i:(?:parameter)?value|default|content)"""
_OTHER_FIELD = r"""(?:"[tT]ype": ?|(?:type|id|class)=)"[^"]*+",?\s++"""
_LINKING_WORDS = (
    r"(?: (?:for|of|on|to|für|de|del|di|du|para|do)(?: \S{1,40}+){1,4}?)??"
    r"(?: (?:is|was|to|as|now|set|reset|changed|ist|lautet|es|est|é|è|-|—|->|→))"
)
# A sentence mostly says what a password is like: "required", "too short", "ungültig".
_NO_PREDICATE = (
    r"(?!un|in|im|no|case|falsch|correct|present|absent|public|private|secure|simple|strong|common)"
    r"[a-z][\w-]{5,}+(?<!ed|ly|al|ic|en|ig|id|er)(?<!ing|ble|ive|ent|ant|ory|ary|ous|ful|ess|ich|ate)"
)
_SYNTAXES = (
    # name=value, with no space
    _syntax(r"[=:](?![\s=:>])", Binding.SETTING),
    # name = "old" -> "new"
    _syntax(r""" += "[^"\n]*+" -> """, Binding.ASSIGNMENT),
    # name = value, "name": value, name: Type = value, name => value, name == value
    _syntax(rf"{_CLOSE}(?:{_TYPE} ?=|[ \t]*+{_SIGN})(?:\*\* )?[ \t]*+", Binding.ASSIGNMENT),
    _syntax(rf"{_CLOSE} ?=>{_SPACE}*+string\(\d+\) ", Binding.ASSIGNMENT),  # PHP's var_dump
    # --name value, ENV NAME value
    _syntax(
        rf"""["']?,?{LINE}[ \t]++(?:- |(?=["']))(?!["']?-)""",
        Binding.SETTING,
        before=r"""(?:- |["'])--?""",
    ),
    _syntax(
        r""" \\\n\s*+| ++|["'], *+(?=["'])""", Binding.SETTING, before=r"""(?:^|[\s\[("'])--?"""
    ),
    _syntax(
        r" ++",
        Binding.SETTING,
        before=r"(?:\b(?:ENV|[sS]et[eE]nv|setx|define)|-g?x|(?<!you )(?<!to )\bset) ",
    ),
    # <name>value</name>, <key>name</key><string>value</string>, <entry key="name">value</entry>
    _syntax(rf"(?: [^<>\n]*+)?>{_SPACE}*+(?=<!\[|[^<]++</)", Binding.SETTING, before=r"<(?:\w+:)?"),
    _syntax(rf"(?:</\w+)?>{_SPACE}*+<(?i:string|value)>", Binding.SETTING),
    _syntax(
        rf"""["'](?:[^<>\n]*+>|{LINE}{LINE})""", Binding.SETTING, before=r"""(?i:name|key)=["']"""
    ),
    # The name and the value are two fields: name="password" value="...", in XML, JSON, YAML or HCL.
    _syntax(
        rf"""{_CLOSE}(?:,|{_SPACE})++(?:{_OTHER_FIELD})*{_FIELD}{_CLOSE} *[:= ] *+""",
        Binding.ASSIGNMENT,
    ),
    _syntax(r"""":? \{[^{}]*?\b(?:default|value)"? *[:=] *+""", Binding.ASSIGNMENT),
    # name: >-, and the value below. Words are no prose there.
    _syntax(rf": [|>][+\d-]{{0,2}}{LINE}[ \t]++(?![\w.-]++[:=(])", Binding.SETTING),
    # setPassword("value"), define("NAME", "value"), ("name", "value")
    _syntax(r"""(?<=[pP]assword)\((?=["'][^\s"']++["']\))""", Binding.ASSIGNMENT),
    _syntax(
        r"""["']?, *+(?=["'])""",
        Binding.ASSIGNMENT,
        before=r"""(?i:define|[sgp][eu]t\w*)\( ?["':]""",
    ),
    _syntax(r"""\((?=["'])|["'], *+(?=b?["'])""", Binding.MENTION),
    # password "value", and `password value` as a whole line
    _syntax(r""" ++(?=["'][^\s"']++["'])""", Binding.ASSIGNMENT),
    _syntax(
        r" ++(?=[a-z]{8,}+(?<!ion)(?<!ed)(?<!ing)(?:\n|\Z))",
        Binding.SETTING,
        before=r"(?:^|\s\s|[\n\t])",
    ),
    # the password is "two words", the password is word.
    _syntax(rf"""{_LINKING_WORDS}{{1,3}}(?:: |(?<! to)(?<! as) (?=["']))""", Binding.ASSIGNMENT),
    _syntax(
        rf" (?:is|ist|lautet|es|est) (?=(?:{_NO_PREDICATE}|\w+_\w+)(?:[.,]?(?:\n|\Z)|[.,] ))",
        Binding.SETTING,
    ),
    _syntax(r"(?<=[\xe3-\xed]..)(?=\w)", Binding.MENTION),
    # password value, | password | value |, the token for the test account is value
    _syntax(rf"{_CLOSE}[ \t]*+(?:\||│|[ \t])?[ \t]*+(?<=[ \t|\x82])(?![a-z]++\s)", Binding.MENTION),
    _syntax(rf"{_CLOSE}{_LINKING_WORDS}{{1,3}}:? ", Binding.MENTION),
    _syntax(rf"{_CLOSE}(?: [^\s:=]{{1,30}}+){{1,6}}+:{_SPACE}++", Binding.MENTION),
    _syntax(rf"{_CLOSE} ?\([^\n()]{{1,40}}+\): ", Binding.MENTION),
)
_OPENS_BLOCK = re.compile(
    rf"""{_CLOSE} ?[:=] ?(?:\[|(?:[|>][+-]?|[(\\]|<<-?['"]?\w+['"]?)?(?=\n))""".encode()
)
_ENDS_HEADING = re.compile(rb'"?(?:\n| *+(?:[,;|\t]|\xe2\x94\x82)|  )')
# Most labels are names in code or words in a sentence. These rule them out before any syntax.
_IN_CODE = re.compile(rb"""[./)}]|\((?!["'])|\Z""")
_LONG_VALUE = re.compile(rb"(?:\s*+\S{1,15}+(?!\S)){0,12}+\s*+\S{16}")
_IN_A_SENTENCE = re.compile(
    rb" (?!(?:for|of|on|to|is|was|as|now|set|reset|changed|ist|lautet|est?|del?|du|para|do|string"
    rb"|value|default) )[a-z]++[.,]?\s"
)
_ASSIGNS_PASS = re.compile(
    rb"""PASS=|[pP]ass\\?["'\]]? *[=:,;|>]|pass is """
)  # no verb or test result
_NAMES_A_RESOURCE = re.compile(rb"(?:\barn:[\w:-]+:|gpg: )\Z")
_RESOURCE = re.compile(rb"""[sS]ecrets? \\?["'][a-z][a-z0-9./-]*+\\?["'] [a-z]""")  # ... not found
# By itself, `pwd` is as often the working folder.
_PWD_IS_A_FOLDER = re.compile(
    rb"""--pwd[ =]["']?[a-z][a-z_-]*+(?![^\s"'])|(?i:-*pwd)[ =:]+["']?[a-z_.-]*+/[a-z]{2}"""
)
_USER = re.compile(rb"(?i) -u |--user|uid=")
_WINDOW = 300


def _stem_pattern(stem: bytes) -> bytes:
    """In any case, and not before a small letter. To tell that, it may take one more character."""
    either_case = re.sub(rb"[a-z]", lambda letter: b"[%b%b]" % (letter[0], letter[0].upper()), stem)
    return either_case + (rb"(?:\b|[A-Z0-9_])" if stem[-1:].isascii() else b"")


_STEM_FORMS = {form.encode().lower() for s in STEMS for form in (s, s.title(), s.upper())}
_STEMS = longest_of(map(_stem_pattern, sorted(_STEM_FORMS)))
_NAME_CHARACTERS = f"{ascii_letters}{digits}_.-".encode()
_REST_OF_NAME = re.compile(
    rb"(?<=[\xe3-\xed]..)"  # Chinese and Japanese put no space between a name and its value
    rb"|(?![a-z])(?:[\w-]|\.\w){0,60}+(?: (?:[Nn]o\.|No\b|ID\b)|\.(?=:))?"
)
# These mean little without the word before: "API key", "account number", "mot de passe".
_SECOND_WORD = re.compile(
    rb"(?i)keys?|token|codes?|number|phrase|passe|birth|date|sandi|content|words|licen[cs]e"
)


def find(data: bytes) -> list[Span]:
    spans: list[Span] = []
    labels = list(islice(labels_in(data), MOST_MATCHES))
    if len(labels) == MOST_MATCHES:
        raise ScanError
    searched = -1  # where the last label stood whose line was searched
    for start, end, label in labels:
        # Labels inside the last value are part of it, and would read it all again.
        if spans and spans[-1].start <= start < spans[-1].end:
            continue
        if _PWD_IS_A_FOLDER.match(data, start) and not _USER.search(data, start - 60, end + 60):
            continue
        is_strong = label is Label.PASSWORD or (
            label is Label.SECRET and not _IN_CODE.match(data, end)
        )
        is_new = searched < 0 or start > searched + 60 or b"\n" in data[searched:start]
        if is_strong and is_new and not _is_a_verb(data, start, end):
            searched = start
            spans += passwords.near(data, start)
        spans += _values(data, start, end, label)
    return spans


def _is_a_verb(data: bytes, start: int, end: int) -> bool:
    return data[start:end].lower() == b"pass" and not _ASSIGNS_PASS.match(data, start)


def labels_in(data: bytes) -> Iterator[tuple[int, int, Label]]:
    end = 0
    for stem in _STEMS.finditer(data):
        stem_start, stem_end = stem.span()
        if stem_end <= end:
            continue
        rest = _REST_OF_NAME.match(data, stem_end) or _REST_OF_NAME.match(data, stem_end - 1)
        end, nearby = rest.end() if rest else stem_end, max(0, stem_start - 60)
        before = data[nearby:stem_start].rstrip(_NAME_CHARACTERS)
        start = nearby + len(before)
        name = data[start:end]
        if before.endswith(b" ") and _SECOND_WORD.fullmatch(name):
            name = data[nearby + len(before[:-1].rstrip(_NAME_CHARACTERS)) : end]
        if label := label_of(name):
            yield start, end, label


def _values(data: bytes, start: int, end: int, label: Label) -> Iterator[Span]:
    name, limit = data[start:end], end + _WINDOW
    if _IN_CODE.match(data, end) or _is_a_verb(data, start, end):
        return
    if label is Label.KEY and not _LONG_VALUE.match(data, end, limit):
        return
    if label is not Label.PASSWORD and name[:1] != b"-" and _IN_A_SENTENCE.match(data, end, limit):
        return
    if _NAMES_A_RESOURCE.search(data, max(0, start - 100), start) or _RESOURCE.match(data, start):
        return
    lead = end - len(name.lstrip(b"-"))  # a flag's dashes count as standing before it
    for after, binding, before in _SYNTAXES:
        separator = after.match(data, end, limit)
        if not separator or (before and not before.search(data, max(0, lead - 20), lead)):
            continue
        if separator.end() - end < 8 or not follows_id_label(data, separator.end()):
            yield from read_value(data, separator.end(), label, binding)
    if opening := _OPENS_BLOCK.match(data, end, limit):
        yield from values.list_items(data, opening.end(), label)
    elif label is not Label.KEY and _ENDS_HEADING.match(data, end, limit):
        yield from values.column_cells(data, start, end, label)
