"""Removes what would steer a terminal, or hide a secret from the detectors."""

import re

# No branch can read past the next escape character, so unfinished sequences cost linear time.
_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # CSI: colour, cursor, erase
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90-\x9f\n]*+(?:\x07|\x1b\\|\x9c)"  # OSC, DCS
    r"|\x1b[ -/]*+[0-~]"  # the rest: reset, character set, saved cursor
)
_OPENS_A_SEQUENCE = re.compile(r"[\x1b\x90-\x9f]")
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # controls but tab and newline
    r"\u061c\u200e\u200f\u202a-\u202e"  # direction marks and overrides
    r"\xad\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200d\u2060-\u206f\u3164\ufeff\uffa0"
    r"\ufe00-\ufe0f\ufff9-\ufffb\U0001d173-\U0001d17a"  # variation selectors, annotations
    r"\U000e0000-\U000e0fff]+"  # tags
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LINE_BREAKS = ("\r\n", "\r", "\u2028", "\u2029")
_PLAIN = b"\t\n" + bytes(range(0x20, 0x7F))


def clean(text: str) -> str:
    """The text without escape sequences, controls or invisible characters."""
    unusual = _unusual(text)
    if not unusual or (unusual.isprintable() and not _INVISIBLE.search(unusual)):
        return text
    if _OPENS_A_SEQUENCE.search(unusual):
        text = _SEQUENCE.sub("", text)
    for line_break in _LINE_BREAKS:
        text = text.replace(line_break, "\n")
    if _INVISIBLE.search(_unusual(text)):
        text = _INVISIBLE.sub("", text)
    return _SURROGATE.sub("\ufffd", text) if _SURROGATE.search(unusual) else text


def _unusual(text: str) -> str:
    """The characters that are not plain ASCII. Most text has none, and this beats a regex."""
    rest = text.encode("utf-8", "surrogatepass").translate(None, _PLAIN)
    return rest.decode("utf-8", "surrogatepass") if rest else ""
