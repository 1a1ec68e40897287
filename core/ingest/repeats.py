"""Takes the person's words out of a sentence that a model wrote about them."""

import re
from collections.abc import Iterable
from itertools import groupby

from ..model import Redacted

RUN_OF_WORDS = 4  # fewer are shared by any two texts on one subject, unless they are quoted
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""(?<!\w)["'\u201c\u2018](.+?)["'\u201d\u2019](?!\w)""")


def without_repeats(sentence: Redacted, prompts: Iterable[str]) -> Redacted:
    """With an ellipsis for each run of words, and each quotation, that stands in a prompt."""
    typed = "\n".join(map(_spaced, prompts))
    found = list(_WORD.finditer(sentence))
    runs = zip(found, found[RUN_OF_WORDS - 1 :], strict=False)
    spans = [(first.start(), last.end()) for first, last in runs]
    spans += (quotation.span(1) for quotation in _QUOTED.finditer(sentence))
    hidden = {
        at for start, end in spans if _spaced(sentence[start:end]) in typed
        for at in range(start, end)
    }  # fmt: skip
    stretches = groupby(enumerate(sentence), key=lambda pair: pair[0] in hidden)
    kept = ("…" if hide else "".join(letter for _, letter in same) for hide, same in stretches)
    return Redacted("".join(kept))


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
