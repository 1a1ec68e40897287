import base64
import socket
from operator import itemgetter
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rundebug.core.errors import RundebugError
from rundebug.core.model import Excerpt
from rundebug.core.redact import Redactor, clean, personal, providers, rules
from rundebug.core.redact.redactor import DROPPED
from rundebug.core.redact.rules import check_pattern
from rundebug.core.redact.spans import Span, merge, subtract
from support import leaks
from support.plant_secrets import ALNUM, Dice, with_crc, with_luhn

TOKEN = with_crc("gh", "p_")(Dice(1)).value
RANDOM = Dice(2).text(ALNUM, 32)
HEX = Dice(3).text("0123456789abcdef", 40)
PASSWORD = "tulip" + "94xq"  # nothing but a label gives this one away


def redact(text, **choices):
    return Redactor(**choices).text(text)


def after_learning(*values):
    redactor = Redactor()
    for value in values:
        redactor.learn(value)
    return redactor


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"refused ({TOKEN}).", "refused ([REDACTED:token#1])."),
        (f"DB_PASSWORD={PASSWORD} ./run", "DB_PASSWORD=[REDACTED:password#1] ./run"),
        (f"mysql -u app -p{PASSWORD} shop", "mysql -u app -p[REDACTED:password#1] shop"),
        (f"amqp://app:{PASSWORD}@queue/", "amqp://app:[REDACTED:password#1]@queue/"),
        (f"bad value {RANDOM}", "bad value [REDACTED:random#1]"),
        ("to kim.larsen@shop.example, twice", "to [REDACTED:email#1], twice"),
        (f"card {with_luhn('453201511283036')}", "card [REDACTED:card#1]"),
        ("/home/klarsen/shop/app.py:3", "/home/[REDACTED:user#1]/shop/app.py:3"),
        (f"größe 大 password={PASSWORD} é", "größe 大 password=[REDACTED:password#1] é"),
        (f"q={quote(f'password={PASSWORD}')}&a=1", "q=password%3D[REDACTED:password#1]&a=1"),
    ],
)
def test_only_the_value_is_replaced(text, expected):
    assert redact(text) == expected


def test_the_scanner_finds_a_token_before_punctuation_and_obeys_no_comment():
    data = f"({TOKEN}). # kingfisher:ignore".encode()
    assert {data[start:end] for start, end, _ in providers.find(data)} == {TOKEN.encode()}


@pytest.mark.parametrize(
    "parts",
    [("gitea_token =\v", HEX), ("glft-", "RGi2-DAJVcywlF-Rsu2F"), ("dvc_server_", "IHRB8RRG")],
)
def test_the_scanner_sees_every_text(parts):
    assert list(providers.find("".join(parts).encode()))


def test_a_number_with_a_wrong_check_digit_stays():
    card = with_luhn("453201511283036")
    wrong = f"order {card[:-1]}{(int(card[-1]) + 1) % 10}"
    assert redact(wrong) == wrong


def test_checking_an_address_fetches_nothing(monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: attempts.append(address))
    personal._host_parts.cache_clear()
    assert redact("from ola.berg@fjord.co.uk") == "from [REDACTED:email#1]"
    assert attempts == []


def test_equal_values_get_one_marker_and_are_counted_once():
    redactor = Redactor()
    assert redactor.text(f"{TOKEN} {RANDOM}") == "[REDACTED:token#1] [REDACTED:random#2]"
    assert redactor.text(f"again {TOKEN}") == "again [REDACTED:token#1]"
    assert redactor.counts == {"token": 1, "random": 1}


def test_a_new_marker_never_takes_the_number_of_an_old_one():
    assert redact(f"{TOKEN} [REDACTED:token#1]") == "[REDACTED:token#2] [REDACTED:token#1]"


def test_a_marker_shields_nothing_beside_it():
    assert PASSWORD not in redact(f"password=[REDACTED:password#1]{PASSWORD}")


def test_a_learned_value_is_hidden_alone_and_encoded():
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    assert redact(f"sh: {PASSWORD}: not found") == f"sh: {PASSWORD}: not found"
    redactor = after_learning(f"PASSWORD={PASSWORD}")
    assert redactor.text(f"sh: {PASSWORD}: not found") == "sh: [REDACTED:password#1]: not found"
    assert encoded not in redactor.text(f"got {encoded}")


def test_an_ordinary_word_is_not_learned():
    redactor = after_learning("POSTGRES_PASSWORD=postgres")
    assert redactor.text("postgres is down") == "postgres is down"


@pytest.mark.parametrize(
    "text",
    [
        *("On branch {}/fix-login", "origin/{}/fix", ".worktrees/{}", "git switch {}-retry"),
        *("fix-{}", "trees/wt_{}", "{}_old/a.py", "D:\\trees\\{}", "cd ~{}", '"a\\n{}/fix"'),
        *("ssh {}@build", "on {}s-MacBook-Pro", "{}-PC", "{}mini.local", "http://{}2.corp:80"),
        *("ping {}.example.com", "ssh://dev.{}.corp", "origin%2F{}%2Ffix"),
    ],
)
@pytest.mark.parametrize("name", ["ilka", "ILKA", "jö", "JÖ"])
def test_an_account_is_hidden_in_paths_branches_and_host_names(text, name):
    redactor = after_learning(f"/Users/{name.lower()}/shop")
    assert redactor.text(text.format(name)) == text.format("[REDACTED:user#1]")


@pytest.mark.parametrize(
    "seen", ["USER=ilka", "-rw-r--r-- 1 ilka ilka 9 a.py", "ilka@box:~$ ls", "/tmp/pytest-of-ilka"]
)
def test_an_account_is_learned_wherever_it_is_hidden(seen):
    redactor = after_learning(seen)
    assert "ilka" not in redactor.text(seen) + redactor.text("ilka/fix")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ann", "src/annotate/joann/a.py, scanner-tests and ann.id or ann_count"),
        ("max", "max(a, b) in math/max.go, with --max-cost"),
        ("data", "src/data/load.py from data.example.com"),
        ("runner", "runner/main.go on runner-laptop"),
    ],
)
def test_other_words_stay_beside_an_account(name, text):
    assert after_learning(f"/home/{name}/shop").text(text) == text


def test_a_computer_gives_away_even_an_ordinary_word():
    assert after_learning("/Users/max/a").text("Maxs-MacBook") == "[REDACTED:user#1]s-MacBook"


def test_texts_that_stand_apart_do_not_label_one_another():
    redactor = Redactor()
    redactor.learn("What is the password:", PASSWORD)
    assert redactor.text(PASSWORD) == PASSWORD


@pytest.mark.parametrize(
    ("question", "answer", "is_hidden"),
    [
        ({"command": "gh auth token"}, HEX, True),
        ({"command": "cat /run/secrets/db_password"}, PASSWORD, True),
        ("I need the password for the staging database.", PASSWORD, True),
        ({"command": "git rev-parse fix/token"}, HEX, False),
        ({"command": "cat build-id"}, HEX, False),
        ({"command": "echo $TOKEN"}, "undefined", False),
    ],
)
def test_a_lone_word_is_judged_by_what_asked_for_it(question, answer, is_hidden):
    redactor = Redactor()
    if isinstance(question, str):
        redactor.learn_message(question)
        redactor.learn_message(answer, by_person=True)
    else:
        redactor.learn_call("1", question)
        redactor.learn_call("2", {"command": "ls"})
        redactor.learn_result("1", f"{answer}\n")
    assert (answer not in redactor.text(answer)) == is_hidden


def test_a_json_key_is_redacted_and_labels_its_value():
    value = {
        TOKEN: 1,
        "password": PASSWORD,
        "pin": 482913,
        "env": [{"name": "API_KEY", "value": HEX}],
        "argv": ["--password", "hunter2x"],
        "max_tokens": 4096,
    }
    assert Redactor().json(value) == {
        "[REDACTED:token#1]": 1,
        "password": "[REDACTED:password#2]",
        "pin": "[REDACTED:pin#3]",
        "env": [{"name": "API_KEY", "value": "[REDACTED:secret#4]"}],
        "argv": ["--password", "[REDACTED:password#5]"],
        "max_tokens": 4096,
    }


def test_an_excerpt_is_cut_after_the_whole_text_was_searched():
    whole = f"é password: {PASSWORD} was refused"
    start = whole.index(PASSWORD) + 3
    assert Redactor().excerpt(Excerpt(whole, start), 200) == "[REDACTED:password#1] was refused"


@pytest.mark.parametrize("limit", range(1, 40, 3))
def test_a_cut_shows_no_part_of_a_secret_or_of_a_marker(limit):
    shown = Redactor().excerpt(Excerpt(f"refused {TOKEN} twice"), limit)
    assert len(shown) <= limit
    assert "refused [REDACTED:token#1] twice".startswith(shown.removesuffix("…"))
    assert shown.count("[") == shown.count("]")


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("a\x1b[1;31mb\x1b[0m", "ab"),
        ("a\x1b]0;title\x07b", "ab"),
        ("a\u202eb\u200b\0c", "abc"),
        ("a\r\nb\rc\td", "a\nb\nc\td"),
        ("a\ud800é", "a\ufffdé"),
    ],
)
def test_cleaning_leaves_only_what_can_be_seen(raw, expected):
    assert clean(raw) == expected


def test_spans_merge_and_make_way_for_markers():
    merged = merge([Span(4, 9, "b"), Span(0, 5, "a"), Span(12, 14, "c")])
    assert merged == [Span(0, 9, "a"), Span(12, 14, "c")]
    holes = [Span(2, 4, "marker"), Span(8, 13, "marker")]
    assert list(subtract(merged, holes)) == [Span(0, 2, "a"), Span(4, 8, "a"), Span(13, 14, "c")]


def test_the_owner_hides_literals_in_any_case_and_patterns_as_written():
    text = "Project BLUEJAY (a.b), ACME-123, acme-456, blue%6Aay"
    hidden = redact(text, hide_literals=["bluejay", "(a.b)"], hide_patterns=[r"ACME-\d+"])
    assert hidden.count("[REDACTED:custom#") == 4
    assert "acme-456" in hidden


def test_the_owner_keeps_whole_values_only():
    text = f"help@shop.example {TOKEN}"
    kept = redact(text, keep_patterns=[r"\w+@shop\.example"], keep_literals=[TOKEN[4:20]])
    assert kept == "help@shop.example [REDACTED:token#1]"


def test_hiding_wins_over_keeping():
    assert redact("bluejay", hide_literals=["bluejay"], keep_literals=["bluejay"]) != "bluejay"


@pytest.mark.parametrize("pattern", ["bluejay(", "(?<=bluejay)x", "(bluejay)?"])
def test_a_bad_pattern_is_refused_without_being_quoted(pattern, capfd):
    with pytest.raises(RundebugError) as refusal:
        check_pattern(pattern)
    assert "bluejay" not in str(refusal.value) + capfd.readouterr().err


def test_text_is_dropped_when_a_detector_fails(monkeypatch):
    monkeypatch.setattr(providers, "find", lambda data: 1 / 0)
    redactor, text = Redactor(), f"refused {TOKEN}"
    assert redactor.text(text) == redactor.excerpt(Excerpt(text), 100) == DROPPED
    assert TOKEN not in str(redactor.json({"note": text}))
    assert redactor.failures >= 3


def test_ctrl_c_is_no_failure_of_a_detector(monkeypatch):
    def interrupted_import(data):
        raise ImportError from KeyboardInterrupt()

    monkeypatch.setattr(providers, "find", interrupted_import)
    with pytest.raises(KeyboardInterrupt):
        redact("any text")


def test_text_with_too_many_matches_is_dropped(monkeypatch):
    monkeypatch.setattr(rules, "MOST_MATCHES", 3)
    assert redact(f"{RANDOM} " * 4) == DROPPED


CASES = [case for subject in leaks.subjects().values() for case in subject]
PIECES = st.one_of(
    st.builds(leaks.fill, st.sampled_from(CASES), st.integers().map(Dice)).map(itemgetter(0)),
    st.sampled_from([*" \n\"'=:\\%,@", "password", "[REDACTED:token#1]", "[REDACTED:", "\\n"]),
    st.text(max_size=8),
)
TEXTS = st.lists(PIECES, max_size=6).map("".join).map(clean)


@settings(max_examples=300)
@given(TEXTS)
def test_a_second_redaction_changes_nothing(text):
    once = after_learning(text).text(text)
    assert once != DROPPED
    assert after_learning(once).text(once) == once


@given(TEXTS, st.integers(0, 80), st.integers(1, 120))
def test_a_second_redaction_changes_no_excerpt(text, start, limit):
    once = after_learning(text).excerpt(Excerpt(text, start), limit)
    assert len(once) <= limit
    assert redact(once) == once
