"""What Presidio finds for an export: numbers beside their labels and, on request, names.

A number needs a label because a checksum alone passes many ids and times. Presidio takes a second
and 100 MB to load, so that waits for the first candidate.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from ..errors import RundebugError
from .rules import Match, Rule, RuleSet
from .spans import Span

# Those of the recognisers' context words that mean nothing else in a program's output.
# Each chooses the recognisers that list it. Their others include "id", "check" and "pass".
_LABELS = """
    card, credit, visa, mastercard, amex, jcb, diners, maestro, iban, bank, debit, acct, aba,
    bankrouting, passport, travel document, national id, identity card, identity number,
    driving licence, driving license, driver's license, driver's licence, drivers license,
    licence number, license number, taxpayer, tax id, taxid, tax number, tin, itin, ein, ssn,
    social, medicare, medicaid, mbi, npi, sin, social insurance, assurance sociale, nhs,
    national insurance, ni number, nino, dvla, dni, nif, nie, pasaporte, codice fiscale,
    partita iva, piva, patente, passaporto, identità, pesel, hetu, henkilötunnus,
    personal identity code, personnummer, samordningsnummer, personal identity number,
    steueridentifikationsnummer, steuer-id, steuernummer, idnr, reisepass, reisepassnummer,
    passnummer, ausweis, ausweisnummer, personalausweis, personalausweisnummer, führerschein,
    führerscheinnummer, rentenversicherungsnummer, sozialversicherungsnummer, rvnr, svnr,
    versichertennummer, krankenversicherungsnummer, krankenversichertennummer, kvnr, ust-idnr,
    vat id, vat number, tc kimlik, kimlik no, kimlik numaras\u0131, tckn, abn, acn, tfn,
    tax file number, nric, fin, uen, aadhaar, pan, permanent account number, gstin, voter, umid,
    philhealth, nin, national identification number, south african id, rsa id, rrn, frn,
    resident registration number, 외국인등록번호, 사업자등록번호, 운전면허, 여권, tnin,
    thai national id, เลขประจำตัวประชาชน, เลขบัตรประชาชน
"""
LABELS = [label.strip() for label in _LABELS.split(",")]

_REACH = 40  # bytes between a label and its number
_LONGEST = 48  # bytes of a number
# Capitals and digits in groups, of which the first or the second has a digit.
_NUMBER = re.compile(rb"(?<![\w./-])(?:[A-Z]{1,3}[ -])?[A-Za-z]{0,8}\d\w*(?:[ ./+-][0-9A-Z]+\b)*")
_FEWEST_DIGITS = 4
_SHORTEST = 8
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IS_OF_THE_LABEL = re.compile(rb"(?i)number|num|no|nr|is|was")
_NAMES_ANOTHER_VALUE = re.compile(
    rb"(?i)u?u?ids?|at|ts|time\w*|date|since|until|\w+ed|size|bytes|count|commit|sha|run|job|pid"
)
_UNIX_TIME = re.compile(rb"1[2-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?")


class Identifiers:
    def learn(self, data: bytes) -> None:
        """A number needs its own label, so there is nothing to remember."""

    def find(self, data: bytes) -> list[Span]:
        return _rules().find(data)


@cache
def _rules() -> RuleSet:
    longest_first = sorted(LABELS, key=len, reverse=True)
    labels = "|".join(re.sub("[ '-]", "[ '_-]?", label) for label in longest_first)
    return RuleSet([Rule(f"(?i){labels}", _beside_label)])


def _beside_label(label: Match) -> Iterator[Span]:
    data, start, end = label.string, label.start(), label.end()
    if _is_in_a_word(data, start) or _is_in_a_word(data, end):
        return
    for number in _NUMBER.finditer(data, max(0, start - _LONGEST), end + _REACH + _LONGEST):
        if number.start() >= end:
            is_labelled = _leads_to(data[end : number.start()], number[0])
        else:  # as in `4111 1111 1111 1111 (Visa)`
            is_labelled = data[number.end() : start] == b" ("
        if is_labelled and (size := _confirm(_key(label[0].decode()), number[0])):
            yield Span(number.start(), number.start() + size, "personal")


def _is_in_a_word(data: bytes, at: int) -> bool:
    before, after = data[max(0, at - 1) : at], data[at : at + 1]
    return before.isalpha() and after.isalpha() and not (before.islower() and after.isupper())


def _leads_to(between: bytes, number: bytes) -> bool:
    """Whether the words after a label still speak of the number that follows them."""
    if len(between) > _REACH or b"\n" in between.rstrip():
        return False
    others = [word for word in _WORD.findall(between) if not _IS_OF_THE_LABEL.fullmatch(word)]
    if _UNIX_TIME.fullmatch(number):
        return not others
    return not any(map(_NAMES_ANOTHER_VALUE.fullmatch, others))


@lru_cache(maxsize=4096)
def _confirm(label: str, number: bytes) -> int:
    """How many of its bytes are a number of the label's kind. It may run on into other words."""
    text = number.decode()
    if len(text) < _SHORTEST or sum(map(str.isdigit, text)) < _FEWEST_DIGITS:
        return 0
    found = (
        result.end
        for recognizer in recognizers().get(label, ())
        for result in recognizer.analyze(text, recognizer.supported_entities, None)
        if result.start == 0 and text[result.end : result.end + 1] in ("", " ")
    )
    return max(found, default=0)


@cache
def recognizers() -> dict[str, list[Any]]:
    """Presidio's recognisers by context word. Its `AnalyzerEngine` would download a model."""
    from presidio_analyzer import PatternRecognizer, predefined_recognizers

    by_word = defaultdict(list)
    for each in vars(predefined_recognizers).values():
        if isinstance(each, type) and issubclass(each, PatternRecognizer):
            recognizer = each()
            for word in recognizer.context or ():
                by_word[_key(word)].append(recognizer)
    return dict(by_word)


def _key(label: str) -> str:
    return re.sub("[ '_-]", "", label.upper().lower())


_MODELS = ("en_core_web_lg", "en_core_web_md", "en_core_web_sm")  # best first
_CAPITALISED = re.compile(rb"(?:[A-Za-z]|[\xc3-\xd4][\x80-\xbf])+")
_CHUNK = 20_000  # spaCy's memory grows with the text


@cache
def load() -> tuple[Any, Any]:
    """Presidio's engine and its recogniser of persons."""
    import spacy
    from presidio_analyzer.nlp_engine import SpacyNlpEngine
    from presidio_analyzer.predefined_recognizers import SpacyRecognizer

    model = next(filter(spacy.util.is_package, _MODELS), None)
    if model is None:
        raise RundebugError(
            "hiding names needs a spaCy model: install one beside rundebug with "
            "`python -m spacy download en_core_web_sm`"
        )
    engine = SpacyNlpEngine()
    # Its own `load` would download a model that is missing.
    engine.nlp = {"en": spacy.load(model, disable=["parser", "lemmatizer", "tagger"])}
    return engine, SpacyRecognizer(supported_entities=["PERSON"])


class People:
    """The names in one run. The model needs a sentence, so a name it saw once is remembered."""

    def __init__(self) -> None:
        load()
        self._recognise = cache(lambda data: list(_recognise(data)))  # the model is slow
        self._words: set[str] = set()

    def learn(self, data: bytes) -> None:
        for start, end, _ in self._recognise(data):
            if len(words := data[start:end].decode().split()) > 1:  # one word is often no person
                self._words.update(word.lower() for word in words if len(word) > 3)

    def find(self, data: bytes) -> list[Span]:
        words = (
            word for word in _CAPITALISED.finditer(data) if word[0].decode().lower() in self._words
        )
        return [*self._recognise(data), *(Span(*word.span(), "name") for word in words)]


def _recognise(data: bytes) -> Iterator[Span]:
    engine, recognizer = load()
    text, offset = data.decode().replace("\0", " "), 0
    for start in range(0, len(text), _CHUNK):
        chunk = text[start : start + _CHUNK + 100]  # the overlap holds a name on the border
        if any(map(str.isupper, chunk)):
            for result in recognizer.analyze(chunk, ["PERSON"], engine.process_text(chunk, "en")):
                name = chunk[result.start : result.end].strip()
                if _is_written_as_a_name(name):
                    begin = offset + len(chunk[: chunk.index(name, result.start)].encode())
                    yield Span(begin, begin + len(name.encode()), "name")
        offset += len(chunk[:_CHUNK].encode())


def _is_written_as_a_name(name: str) -> bool:
    """The model also takes identifiers and paths for people."""
    return name[:1].isupper() and all(char.isalpha() or char in " .'\u2019-" for char in name)
