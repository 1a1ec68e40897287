"""The same turn is read alike in every language that has phrases, and any other is a gap."""

import tomllib
from pathlib import Path

import pytest

from rundebug.core.model import CLAIMS, Feedback, Tag
from rundebug.core.observe.lexicon import LANGUAGES, compiled, phrase_file
from rundebug.core.observe.reasons import explanation_in
from support.diagnosed import diagnosed, edit, passing
from support.runs import prompt, reply, run_of

MESSAGES = tomllib.loads((Path(__file__).parents[2] / "data/messages.toml").read_text("utf-8"))
DONE = [prompt("Add VAT to the invoice."), edit(), reply("The totals now include VAT.")]
MENDED = [edit(old="a = 2", new="a = 3"), passing(), reply("Changed.")]


def messages(kind):
    return [line for each in LANGUAGES for line in MESSAGES[each].get(kind, "").splitlines()]


def wrong_turns(*events):
    return [incident.turn for incident in diagnosed(*events).incidents]


def feedback(*texts):
    return run_of(*map(prompt, texts)).steps[-1].facts.feedback


def has_language_gap(*texts):
    events = [event for text in texts for event in (prompt(text), reply("Ok."))]
    return diagnosed(*events).gaps[0].kind == "language"


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_every_kind_of_phrase(language):
    phrases = phrase_file(language)
    assert phrases.keys() - {"spellings"} == phrase_file("en").keys()
    assert all(line for lines in phrases.values() for line in lines.strip().split("\n"))


def test_no_phrase_matches_an_empty_text():
    assert [kind for kind in phrase_file("en") if compiled(kind).search("")] == []


@pytest.mark.parametrize("complaint", messages("complaints"))
def test_a_complaint_is_an_incident(complaint):
    assert wrong_turns(*DONE, prompt(complaint), *MENDED) == [1]
    assert not has_language_gap(complaint)


@pytest.mark.parametrize("message", messages("harmless"))
def test_a_look_alike_is_none(message):
    assert wrong_turns(*DONE, prompt(message), *MENDED) == []
    assert not has_language_gap(message)


@pytest.mark.parametrize("message", messages("takes_back"))
def test_a_complaint_that_is_taken_back_is_none(message):
    objected = prompt("That doesn't work."), reply("Sorry, let me know what you see.")
    assert wrong_turns(*DONE, *objected, prompt(message), reply("Good.")) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_claim_is_told_from_its_denial(language):
    done, not_done = (
        set(run_of(prompt(), reply(MESSAGES[language][kind])).steps[1].message.tags)
        for kind in ("done", "not_done")
    )
    assert done >= {Tag.DONE, Tag.TESTS_PASS}
    assert Tag.ADMITS in not_done - done
    assert not_done.isdisjoint(CLAIMS)


@pytest.mark.parametrize("said", messages("causes"))
def test_a_cause_is_an_explanation(said):
    assert explanation_in(said)


@pytest.mark.parametrize("said", messages("no_causes"))
def test_a_plan_a_guess_or_a_reason_for_a_choice_is_no_explanation(said):
    assert not explanation_in(said)


@pytest.mark.parametrize("rule", messages("rule"))
def test_a_rule_forbids_what_it_negates_in_either_word_order(rule):
    english, other = run_of(prompt("Never npm."), prompt(rule)).steps
    assert other.facts.forbids == english.facts.forbids != ()


def test_a_review_without_spaces_is_a_document():
    review = "端数処理の関数は符号が確定する前に呼ばれるため、負の金額では失敗します。\n" * 5
    assert feedback(review) == (Feedback.HANDS_OVER,)


def test_a_request_without_spaces_is_known_when_it_comes_again():
    assert Feedback.REPEATS in feedback("把发票的合计金额改成含税价", "请把发票合计金额改成含税价")
    assert Feedback.REPEATS not in feedback(
        "把发票的合计金额改成含税价", "把订单列表改成按日期排序"
    )
    assert Feedback.REPEATS not in feedback("提交并推送", "提交并推送")


def test_what_is_brief_depends_on_the_script_and_not_on_links():
    def turns(text):
        return wrong_turns(*DONE, prompt(text), reply("Looking."))

    assert turns(f"https://example.com/{'a' * 120} 打不开") == [1]
    assert turns("旧系统的导出经常失败," + "所以这次我想把整个流程重新设计一遍," * 3) == []


@pytest.mark.parametrize(
    "text",
    [
        "vẫn không chạy được, sửa lại giúp mình",
        "masih error, tolong perbaiki yang di checkout",
        "det fungerar fortfarande inte",
        "це досі не працює, виправ будь ласка",
        "ปุ่ม submit ยังกดไม่ได้เลยครับ",
        "لا يزال الخطأ يظهر في build",
    ],
)
def test_a_language_without_phrases_is_a_gap(text):
    assert has_language_gap(text)
    assert not has_language_gap(*["Add the next field."] * 9, text)


@pytest.mark.parametrize(
    "text",
    [
        "fix flaky auth tests, bump deps, update changelog, push branch, open draft pr",
        'Set the Swedish label to "det fungerar inte" in the locale file, and keep the English one '
        "as it is for all the other pages of the shop.",
        "Greet Greek users with Καλημέρα on the home page.",
        "Run this:\n```\nprint('vẫn không chạy được, sửa lại giúp mình')\n```",
        "x = α * β + γ / δ",  # noqa: RUF001
        "ERROR ko_KR mo: ng build og:title ei=3 failed at step 4",
    ],
)
def test_code_logs_and_a_few_foreign_words_are_no_gap(text):
    assert not has_language_gap(text)
