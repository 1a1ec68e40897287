import json

import pytest

from rundebug.core.diagnose import diagnose
from rundebug.core.model import Explanation
from rundebug.core.observe.reasons import explanation_in
from rundebug.core.observe.scanner import text_of
from rundebug.schemas import validator
from support.diagnosed import diagnosed, edit, failing, passing, write
from support.runs import event, prompt, reply, run_of, shell, write_trace

NET, GROSS = "total = sum(line.net for line in lines)", "total = sum(line.gross for line in lines)"
WHY = "The problem is that the page reads the cached total, which never gets the VAT."
FIXED = reply("Fixed. The total is right now.")
BROKEN = prompt("it still doesn't work, the total is wrong")
ADDED = [prompt("Add VAT."), edit("src/invoice.py", "rate = None", "rate = vat_rate(country)")]
CLAIMED = [*ADDED, reply("Done. Invoices have VAT.")]
FAULT_FAR_BACK = [
    *(prompt("Write the totals."), write("src/totals.py", f"{NET}\n"), reply("Done.")),
    *(*CLAIMED, BROKEN),
    edit("src/totals.py", NET, GROSS, text=f"I see the issue. {WHY} Let me fix it."),
    FIXED,
]
LINTED = shell("ruff check .", "All checks passed!")
PUSHED = [
    shell("git push origin main"),
    reply("Committed and pushed."),
    prompt("No, that's wrong. I didn't ask you to push."),
    reply("Sorry, my mistake."),
]


def cause_of(*events):
    return diagnosed(*events).incidents[0].cause


def steps(cause):
    return [cited.step for cited in cause.evidence]


def test_the_edit_whose_lines_the_repair_rewrites_is_the_fault_however_far_back():
    cause = cause_of(*FAULT_FAR_BACK)
    assert (cause.kind, steps(cause), cause.files) == ("faulty_edit", [2, 8], ("src/totals.py",))
    assert "at step 2, in turn 1" in cause.statement
    assert (cause.explained_by.step, cause.explained_by.quote) == (8, WHY)


@pytest.mark.parametrize("keep", ["metadata", "excerpts", "full"])
def test_a_cause_is_the_same_at_every_level_and_in_an_export(workbench, tmp_path, keep):
    [run] = workbench.import_file(write_trace(tmp_path / "a.jsonl", *FAULT_FAR_BACK), keep=keep)
    [exported] = workbench.import_file(*workbench.export(run, tmp_path / "b.jsonl"))
    for diagnosis in map(workbench.explain, (run, exported)):
        validator("diagnosis-v1").validate(diagnosis.as_json())
        cause = diagnosis.incidents[0].cause
        assert (cause.kind, steps(cause), cause.explained_by.step) == ("faulty_edit", [2, 8], 8)


def test_a_repair_where_the_turn_never_went_is_a_missed_place():
    cause = cause_of(*CLAIMED, BROKEN, edit("src/totals.py", NET, GROSS), FIXED)
    assert (cause.kind, steps(cause)) == ("missed_place", [5, 2])
    assert cause.statement == (
        "The fix was in src/totals.py, which turn 1 left alone: it changed src/invoice.py."
    )


@pytest.mark.parametrize("command", ["npm install", "gh auth login", "systemctl restart shop"])
def test_what_an_install_a_login_or_a_restart_mends_is_the_environment(command):
    cause = cause_of(*CLAIMED, BROKEN, shell(command), FIXED)
    assert (cause.kind, steps(cause)) == ("environment", [5])


@pytest.mark.parametrize("sequel", [[], [FIXED], [shell("gofmt -w a.go"), FIXED]])
def test_where_the_record_shows_no_cause_there_is_none(sequel):
    assert cause_of(*CLAIMED, BROKEN, *sequel) is None


def test_an_earlier_instruction_is_cited_across_a_compaction():
    rule = "Never push, I do that myself."
    events = [prompt(f"Add VAT. {rule} Thanks."), reply(), event("compaction", text="Summary.")]
    events += [prompt("Commit it."), *PUSHED]
    cause = diagnose(run_of(*events, keep="excerpts")).incidents[0].cause
    assert (cause.kind, steps(cause), cause.evidence[0].quote) == (
        "ignored_instruction",
        [1, 5],
        rule,
    )
    assert cause.statement == "You had said otherwise in turn 1, before a compaction."
    assert cause_of(*events).evidence[0].quote is None  # `evidence` keeps none of their words


@pytest.mark.parametrize("earlier", ["Add VAT, and don't rename anything.", "Why did it not push?"])
def test_an_earlier_message_about_something_else_is_no_instruction(earlier):
    cause = cause_of(prompt(earlier), reply(), prompt("Commit it."), *PUSHED)
    assert cause.kind == "unstated_wish"


def test_a_rule_that_a_later_message_lifted_was_not_broken():
    events = [prompt("Never push."), reply(), prompt("Commit and push this one."), *PUSHED]
    assert "ignored_instruction" not in str(cause_of(*events))


def test_a_word_of_a_files_name_is_no_rule_about_it():
    rejected = edit("src/commit_hooks.py", status="denied")
    events = [prompt("Fix it, but do not commit."), rejected, prompt("No, that's wrong.")]
    assert "ignored_instruction" not in str(cause_of(*events))


def test_a_reminder_points_to_the_message_that_it_repeats():
    cause = cause_of(
        *(prompt("Amounts go into the ledger as integer cents."), reply("Noted.")),
        *(prompt("Describe the invoice module."), reply("It has two classes.")),
        *(*CLAIMED, prompt("No, that's wrong. I told you: integer cents in the ledger."), FIXED),
    )
    assert (cause.kind, steps(cause)[0]) == ("ignored_instruction", 1)


def test_a_result_that_had_shown_the_failure_is_cited():
    events = [*ADDED, failing(), reply("Done, and all tests pass."), BROKEN, failing()]
    cause = cause_of(*events, edit("src/totals.py", NET, GROSS), passing(), FIXED)
    assert (cause.kind, steps(cause)) == ("ignored_result", [3])


@pytest.mark.parametrize(("ran", "is_named"), [(LINTED, True), (passing(), False)])
def test_a_check_that_would_have_caught_it_is_named_only_if_it_was_not_run(ran, is_named):
    events = [*ADDED, ran, reply("Done."), BROKEN, failing()]
    cause = cause_of(*events, edit("src/totals.py", NET, GROSS), passing(), FIXED)
    assert ("`pytest -q` shows it, and was not run after step 2" in cause.statement) == is_named


@pytest.mark.parametrize(
    ("said", "quoted"),
    [
        (f"Sorry about that! {WHY} Let me fix it.", WHY),
        ("Found it. The cache keeps the total from before the VAT was added.", "The cache keeps"),
        ("The rate is read before the settings have been loaded. Let me fix that.", "The rate is"),
        ("原因はキャッシュが古い合計を返していることです。修正します。", "原因はキャッシュ"),
        ("找到问题了。页面读取的是缓存里的总额\uff0c没有加上增值税。", "页面读取"),
        ("O problema é que a página lê o total antigo da cache.", "O problema"),
        ("You're right, I apologise for the confusion.", None),
        ("I see the issue. Let me look at the file that holds the totals.", None),
        ("The problem is probably that the page reads some cached total.", None),
        ("These three issues are pre-existing, and not from this change.", None),
    ],
)
def test_an_explanation_is_whole_sentences_and_no_apology_plan_or_guess(said, quoted):
    found = explanation_in(said)
    assert (found and text_of(found[1]).strip()[: len(quoted)]) == quoted
    assert not found or text_of(found[1]).strip().endswith((".", "。"))


def test_an_admitted_assumption_is_an_untested_belief():
    said = "You're right. I assumed that rates are whole numbers, and never looked at the table."
    assert explanation_in(said)[0] is Explanation.ASSUMED
    events = [prompt("Which rates are there?"), reply("19 and 7."), prompt("No, that's wrong.")]
    cause = cause_of(*events, reply(said))
    assert (cause.kind, cause.explained_by.step) == ("untested_belief", 4)


def test_failed_fixes_are_one_story_that_ends_with_the_cause(cli, tmp_path):
    tries = [[BROKEN, edit("src/page.py", f"a = {n}", f"a = {n + 1}"), FIXED] for n in range(3)]
    events = [*FAULT_FAR_BACK[:6], *(step for each in tries for step in each), *FAULT_FAR_BACK[6:]]
    trace = write_trace(tmp_path / "run.jsonl", *events)
    screen = " ".join(cli("explain", trace, "--keep", "excerpts").stdout.split())
    assert screen.count("Called done, but did not work") == 1
    assert "3 fixes failed (turns 3, 4, 5) before it was mended in turn 6." in screen
    assert WHY in screen
    assert "you reported a failure" not in screen  # the quote shows that
    assert len(json.loads(cli("explain", "last", "--json").stdout)["incidents"]) == 4


@pytest.mark.parametrize("kind", ["md", "html", "json"])
def test_a_default_export_has_the_explanation_and_not_the_persons_rule(cli, tmp_path, kind):
    events = [prompt("Never push, zebras object."), reply(), prompt("Commit it."), *PUSHED]
    trace = write_trace(tmp_path / "run.jsonl", *events, *FAULT_FAR_BACK)
    text = cli("export", trace, "--keep", "excerpts", "--as", kind, "--out", "-").stdout
    assert "reads the cached total" in text
    assert "You had said otherwise" in text
    assert "zebras" not in text


@pytest.mark.parametrize(
    ("proposed", "by"),
    [
        ({"kind": "ignored_instruction", "step": 1, "quote": "Write the totals"}, "model"),
        ({"kind": "ignored_instruction", "step": 1, "quote": "Never said that"}, "rules"),
        ({"kind": "bad_luck", "step": 1, "quote": "Write the totals"}, "rules"),
        ({"step": "none"}, "rules"),
    ],
)
def test_a_models_cause_counts_only_with_a_quote_from_its_step(cli, tmp_path, proposed, by):
    incident = {"kind": "not_working", "step": 6, "quote": "Invoices have VAT", "statement": "No."}
    answer = {"incidents": [incident | {"cause": proposed | {"statement": "It was told."}}]}
    trace = write_trace(tmp_path / "run.jsonl", *FAULT_FAR_BACK)
    done = cli("review", trace, "--answer", "-", "--json", input=json.dumps(answer))
    [found] = json.loads(done.stdout)["incidents"]
    assert (found["by"], found["cause"]["by"]) == ("both", by)
    assert "Write the totals" not in cli("export", "last", "--as", "json", "--out", "-").stdout
