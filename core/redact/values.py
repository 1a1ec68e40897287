"""Reads the value, list or column under a label, and decides whether it is secret or only code."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from .labels import Label, is_word_for_password, label_of
from .phrases import is_ordinary
from .shapes import UUID, is_opaque, is_placeholder, is_random, is_value, is_words, randomness
from .spans import Span

# What a tool puts before each line: its number, its file and number, a service's name or the time.
MARGIN = (
    r"(?: {0,8}\d{1,7}(?:\t|→|[:|]))?"
    r"(?:[\w./-]{1,80}\.\w{1,10}[:-]\d{1,7}[:-]"
    r"|[\w.-]{1,30}(?:[_-]\d | {2}) {0,20}\||\d{4}-\d\d-\d\dT[\d:.]{8,20}Z)?"
)
LINE = rf"(?:\n{MARGIN})"

_ITEM = re.compile(
    rf"""["']?,?(?:{LINE}){{0,2}}[ \t]{{0,60}}(?:- |\d\d?[.)] )?["']?"""
    r"""([^\s"',\]]{6,2000}+)(?=["'\]]|,?$)""".encode(),
    re.MULTILINE,
)
_CODE = re.compile(rb"[0-9a-f]{5}-[0-9a-f]{5}")  # for recovery. It may have no letter
_STATEMENT = re.compile(rb"[\w.]+(?:=[^=]|[(\[])|.*:$")


class Binding(Enum):
    """The kind of syntax between a label and its value, from the most certain to the least."""

    SETTING = auto()  # `name=value`, `--flag value`: even a plain word is the value
    ASSIGNMENT = auto()  # `name = value`, `name: value`: a plain word may be a variable or a type
    MENTION = auto()  # `name value`, `the name is value`: a plain word is prose


_QUOTED = re.compile(
    rb"""
    (?: (?:new\ )? (?:\[\]byte | [\w.:]{0,30}(?:Secret\w{0,9}|String|Some|Text|from|of|code))?
        [(\[]\s{0,40}                                                   # Some(" or new String("
      | [\w.]{1,40}+ (?:[(\[]["']\w{1,60}["'][)\]])? \ (?:\|\||\?\?|\?:|or)\   # env.NAME || "
    )?
    (?:[bruLNE@$](?=["']))?
    (?: (?:\"{3}|'{3}) \s{0,40} (.{1,2000}?) \s{0,40} (?:\"{3}|'{3})
      | " ((?:[^"\\\n]++|\\.){0,200}+) "
      | ' ((?:[^'\n]++|''){0,200}+) '
      | ` ([^`\n]{0,2000}+) `
      | \\{1,7}" ([^"\\\n]{0,2000}+) \\{1,7}"                           # inside a JSON string
      | <!\[CDATA\[ (.{1,2000}?) \]\]>
      | \$\{\w{1,60}:[-=]? ([^}\s?]{1,2000}+) \}                        # a variable's default
      | (?:\xe2\x80[\x98\x9c\x9e]|\xe3\x80\x8c|\xc2\xab) ([ -~]{1,200}+) (?=[\xe2\xe3\xc2])
    )""",
    re.VERBOSE | re.DOTALL,
)
_BARE = re.compile(
    rb"""["'`]? ((?:
        [^\s"'`\\&;,<|\xe3-\xed\xef]++
      | ["'`|](?=\w) | <(?!/) | \\(?![nrt"'\n])     # no closing quote or tag, no written line break
      | [&;,](?![\w.\ -]{1,40}=|["'\s]|amp;)        # not the next `&name=`
      | (?<!\w\w) (?!\xe3\x80) [\xe3-\xed]          # Chinese or Japanese, but no sentence's rest
      | \xef(?!\xbc)                                # none of their punctuation
    ){1,200}+)""",
    re.VERBOSE,
)
_BEFORE_A_HOST = re.compile(rb"\S+?(?=@[a-z][\w-]*(?:\.[\w-]+)+(?:/|:\d|(?<=\.com)\Z))")
_WINDOW = 8192  # no value is read further, so that the work for each label is bounded
_MORE_WORDS = re.compile(rb"(?: [A-Za-z0-9]{2,20}){2,23}(?=$|\\n|[\"'])", re.MULTILINE)
_ENDS_STATEMENT = re.compile(rb"[ \t]{0,80}(?:$|#|\\n)", re.MULTILINE)
_EXPRESSION = re.compile(rb"[&*!@(\[{:]*+([A-Za-z_][\w$]*+(?:(?:\??\.|::|->|!)\w*+)*+)([(\[<].*)?")
_NAME = re.compile(rb"[A-Z_]+|(?i:password|secret)|[a-z]{2,3}[_-][a-z]+|[a-z_]+(?:\.[a-z_]+){2,}")
_KEYWORD = re.compile(
    rb"""(?xi) true|false|yes|no|on|off|null|none|nil|undefined|empty|unset|required|optional
    |missing|invalid|incorrect|wrong|expired|denied|fail(?:ed)?|error|unknown|ok|set|found|enabled
    |disabled|include|str|string|bytes|u?int\d*|bool(?:ean)?|any|text|number|object|varchar|char
    |await|new|lambda|self|this|function|async|value|bearer|basic|write|read|inherit|if|is|not|an?
    |the|to|for|and|or|of|in|with|from|must|should|cannot|was|be|are|please|permission|sorry
    |auth|options?|utf-?8|latin-?1|ascii"""
)
_DIGITS = re.compile(
    rb"[A-Za-z+(-]{0,3}\d(?:[ ()./-]{0,2}\d){5,22} ?[A-Z]?\b(?<! )|(?=[A-Z]*\d)[A-Z0-9]{8,18}\b"
)
# A key that is spaced to be typed in, or a row of codes.
_GROUPS = re.compile(rb"(?:[A-Za-z2-7]{4}(?: [A-Za-z2-7]{4}){3,15}|\d{8}(?:,? \d{8}){1,15})\b")
_PHRASE = re.compile(rb"(?=.{18})[a-z]{3,}(?:-[a-z]{3,}){2,}|[2-9]\d{9,}|\d{14,}")
# The name of a package or a migration.
_NUMBERED_NAME = re.compile(rb"(?:[a-z]+\d?|\d{4})(?:[_.-](?:[a-z]+\d?|0\d{3}))+")
_WORDS_FIRST = re.compile(rb"(?:[A-Z]?[a-z]{2,}|macOS)-(?:[a-z]+|[xX]64)-|__")
_OF_A_CHIP = re.compile(rb"[A-Z]{2,4}\d\d?")  # its pins, such as GPIO4
_VERSION_OR_DATE = re.compile(rb"[~^]?\d\d?\.\d\d?\.\d\d?|20\d\d-\d\d-\d\d")
_SHORT_CODE = re.compile(
    rb"\d{3,10}|\d{3,4}(?:[ -]\d{3,4}){1,3}|(?=.*\d)[A-Z0-9]{4,10}|[A-Z0-9]{4}-[A-Z0-9]{4}"
)


def read_value(data: bytes, at: int, label: Label, binding: Binding) -> Iterator[Span]:
    """The secret that starts at `at`, if there is one, without its quotes."""
    if quoted := _QUOTED.match(data, at, at + _WINDOW):
        start, end = quoted.span(quoted.lastindex or 0)
        is_markdown = data[start - 1 : start] == b"`" and label is not Label.PASSWORD
        if is_secret(data[start:end], label, Binding.MENTION if is_markdown else binding):
            yield Span(start, end, label.value)
    elif label is Label.PERSONAL:
        if digits := _DIGITS.match(data, at):
            yield Span(*digits.span(), label.value)
    elif (groups := _GROUPS.match(data, at)) and not _reads_as_words(groups[0]):
        yield Span(*groups.span(), label.value)
    elif bare := _BARE.match(data, at, at + _WINDOW):
        start = bare.start(1)
        end = start + len(bare[1].rstrip(b".,;:)]}>").removesuffix(b"**"))
        if data[start - 1 : start] == b":" and (login := _BEFORE_A_HOST.match(data, start, end)):
            end = login.end()
        more = (
            label is Label.PASSWORD
            and binding is not Binding.MENTION
            and _MORE_WORDS.match(data, end)
        )
        if more and data[start:end].isalnum() and not _is_prose(data[start : more.end()]):
            yield Span(start, more.end(), label.value)
        elif is_secret(data[start:end], label, binding) and not _is_code(data, start, end, binding):
            yield Span(start, end, label.value)


def is_secret(value: bytes, label: Label, binding: Binding = Binding.SETTING) -> bool:
    """Whether a literal value under this label is to be hidden."""
    value = value.replace(b"\0", b"")  # what is left beside markers
    match label:
        case Label.PERSONAL:
            return bool(_DIGITS.fullmatch(value))
        case Label.PIN:
            is_code = _SHORT_CODE.fullmatch(value) and not _OF_A_CHIP.fullmatch(value)
            return bool(is_code) or is_random(value)
        case Label.KEY:
            # A UUID or a hash that comes with words is the key of a record or a cache.
            is_id = binding is not Binding.SETTING and UUID.search(value)
            return is_random(value) and not is_id and not _WORDS_FIRST.match(value)
        case Label.TOKEN:
            if binding is Binding.MENTION and _NUMBERED_NAME.fullmatch(value):
                return False
            is_phrase = _PHRASE.fullmatch(value) and not _is_prose(value.replace(b"-", b" "))
            return len(value) >= 8 and (is_opaque(value) or bool(is_phrase and is_value(value)))
    if binding is Binding.MENTION:
        return is_opaque(value) and not (re.fullmatch(rb"[a-z_]+\d", value) and label_of(value))
    if b" " in value and (not value[:1].isalnum() or _is_prose(value)):
        return False
    if label is Label.SECRET and len(value.decode(errors="replace")) < 6:
        return False
    is_a_name = (_NAME.fullmatch(value) and label_of(value)) or _VERSION_OR_DATE.fullmatch(value)
    is_a_word = _KEYWORD.fullmatch(value) or (value.istitle() and is_word_for_password(value))
    return is_value(value) and not is_a_word and not is_a_name


def _reads_as_words(groups: bytes) -> bool:
    return groups.islower() and randomness(groups) < 0.2


def _is_prose(value: bytes) -> bool:
    """Whether words are a message about a password, and no passphrase."""
    words = value.split()[:20]
    return any(
        _KEYWORD.fullmatch(word) or label_of(word) not in (None, Label.KEY) for word in words
    )


def _is_code(data: bytes, start: int, end: int, binding: Binding) -> bool:
    """Whether an unquoted value is a call, an attribute, a variable or a type."""
    value = data[start:end]
    if value.startswith(b"--") or is_placeholder(value.rstrip(b"([{")):
        return True
    if re.fullmatch(rb"[A-Z][a-z]\w*[a-z](?:Key|Token|Str|String|Type|Field)", value):
        return binding is not Binding.SETTING
    expression = _EXPRESSION.fullmatch(value)
    if not expression or not is_words(expression[1]):
        return False
    name, call = expression.groups()
    if call:
        return is_words(call) or bool(label_of(call) or re.search(rb"""[."']""", value))
    if label_of(name) and not (name.islower() and name.isalpha()) and not name[-1:].isdigit():
        return True  # settings.api_key, SecretKey
    if re.search(rb"\d|!$", name) and b"." not in name:
        return False  # hunter2
    if binding is Binding.SETTING:
        return data.startswith((b", ", b",\n", b")"), end)  # f(password=word)
    return not (value.isalpha() and _ENDS_STATEMENT.match(data, end))


def _is_item(value: bytes, label: Label) -> bool:
    return bool(_CODE.fullmatch(value)) or is_secret(value, label, Binding.MENTION)


def list_items(data: bytes, at: int, label: Label) -> Iterator[Span]:
    """The values that follow on their own lines, or in brackets, for as long as they are secret."""
    while (item := _ITEM.match(data, at)) and _is_item(item[1], label):
        if _STATEMENT.match(item[1]):
            return
        yield Span(*item.span(1), label.value)
        at = item.end()


_CELL = {
    b"|": re.compile(rb"[^|]+"),
    "│".encode(): re.compile(rb"(?<=\xe2\x94\x82)(?:(?!\xe2\x94\x82).)++"),
    b",": re.compile(rb'(?:^|(?<=,))(?:"[^"]*"|[^,]*)'),
    b";": re.compile(rb"(?:^|(?<=;))[^;]*"),
    b"\t": re.compile(rb"(?:^|(?<=\t))[^\t]*"),
    b"  ": re.compile(rb"\S+(?: \S+)*"),
}
_HEADER = re.compile(MARGIN.encode() + rb"""([\w |,;\t"'*./\x80-\xff-]{1,1000}+)(?=\n)""")
_FIGURE = re.compile(rb"\d\.\d")  # a row of `pip list` that names google-auth is no heading
_ROW = re.compile(rf"{LINE}([^\n]{{1,1000}}+)(?![^\n])".encode())
_RULER = b"-+=|: \t0123456789" + "─┼├┤━╇┡┩".encode()


def column_cells(data: bytes, start: int, end: int, label: Label) -> Iterator[Span]:
    """The cells under the heading at `start`, in CSV or a table printed for people."""
    nearby = max(0, start - 500)
    header = _HEADER.match(data, data.rfind(b"\n", nearby, start) + 1 or nearby)
    if not header or header.end() < end or _FIGURE.search(header[1]):
        return
    delimiter = next((sign for sign in _CELL if sign in header[1].strip()), None)
    if delimiter is None:
        return
    headings = list(_CELL[delimiter].finditer(header[1]))
    index = sum(header.start(1) + heading.end() <= start for heading in headings)
    row = _ROW.match(data, header.end())
    # A row that repeats the heading starts a table of its own.
    while row and index < len(headings) and data[start:end] not in row[1]:
        cells = list(_CELL[delimiter].finditer(row[1]))
        if len(cells) == len(headings):
            value = cells[index][0].strip(b" \t\"'`")
            is_word = label is Label.PASSWORD and value.isalpha() and value.islower()
            is_rare = is_word and len(value) >= 6 and not is_ordinary(value.decode())
            binding = Binding.SETTING if is_rare else Binding.MENTION
            if is_secret(value, label, binding) and not _STATEMENT.match(value):
                offset = row.start(1) + row[1].index(value, cells[index].start())
                yield Span(offset, offset + len(value), label.value)
        elif row[1].strip(_RULER):
            return
        row = _ROW.match(data, row.end())


_SQL_ROW = re.compile(rb"\s{0,80},?\s{0,80}\(((?:'[^']{0,2000}+'|\(\)|[^'()]){1,2000}+)\)")
_SQL_VALUE = re.compile(rb"\s*+(?:'([^']*+)'|[^,]++)")


def sql_values(data: bytes, at: int, columns: bytes) -> Iterator[Span]:
    """The secret columns of each row in `INSERT INTO t (columns) VALUES (...), (...)`."""
    labels = [label_of(name) for name in columns.split(b",")]
    while row := _SQL_ROW.match(data, at):
        for label, value in zip(labels, _SQL_VALUE.finditer(data, *row.span(1)), strict=False):
            if label and value[1] and (is_secret(value[1], label) or is_opaque(value[1])):
                yield Span(*value.span(1), label.value)
        at = row.end()
