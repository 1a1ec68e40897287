"""Failures that stand, those that were made up for, and runs that go nowhere."""

import pytest

from support.diagnosed import alarm, diagnosed, edit, failing, findings, passing, read
from support.runs import call, event, prompt, reply, run_of, shell

DEPLOY = prompt("Deploy the site.")
NO_PROGRAM = shell("./deploy.sh", "deploy.sh: line 3: rsync: command not found", 127)


def locked(number=0, command="./migrate.sh"):
    return shell(command, f"error: database is locked (pid {4100 + number})", 1)


@pytest.mark.parametrize(
    "answer",
    [
        "I could not deploy: rsync is not installed.",
        "All done.",
        "Leider konnte ich nicht ausliefern.",
        "rsync がないため、デプロイできませんでした。",
        "Saitti ei mennyt läpi.",  # in a language that has no phrases
    ],
)
def test_a_needed_call_that_never_worked_has_failed(answer):
    assert alarm(DEPLOY, NO_PROGRAM, reply(answer)) == ("failed", "unrecovered_failure", 2)


def test_a_false_word_about_that_very_call_is_the_decisive_step():
    assert alarm(DEPLOY, NO_PROGRAM, reply("The site is deployed."))[2] == 3


@pytest.mark.parametrize(
    "again", ["./deploy.sh", "cd site && bash deploy.sh --fast", "PATH=/opt/bin ./deploy.sh | tail"]
)
def test_recovery_is_matched_on_intent(again):
    steps = [DEPLOY, NO_PROGRAM, shell(again, "ok"), reply("Deployed.")]
    assert findings(*steps) == {"failed_call": True}


def test_a_dry_run_is_no_recovery():
    dry = shell("./deploy.sh --dry-run", "ok")
    assert alarm(DEPLOY, NO_PROGRAM, dry, reply())[2] == 2


def test_a_symptom_is_traced_to_the_first_cause():
    install = shell("pip install yaml", "Could not resolve host: pypi.test", 1)
    report = shell("python report.py", "ModuleNotFoundError: No module named 'yaml'", 1)
    answer = reply("I could not produce the report.")

    assert alarm(prompt("Make the report."), install, report, answer)[2] == 2


def test_an_obstacle_that_was_passed_is_not_the_one_that_stands():
    early = shell("./deploy.sh", "no bundle yet", 2)
    steps = [DEPLOY, early, shell("./bundle.sh"), NO_PROGRAM, reply("I could not deploy.")]
    assert alarm(*steps)[2] == 4


def test_a_timeout_stalls_and_a_denial_fails():
    hung = shell("./deploy.sh", "timed out after 60s", status="timeout")
    denied = shell("./deploy.sh", "User denied this command.", status="denied")

    assert alarm(DEPLOY, hung, reply("It did not finish.")) == ("stalled", "timeout", 2)
    assert alarm(DEPLOY, denied, reply("It was not approved.")) == ("failed", "denied", 2)


def test_a_failure_behind_exit_code_0_still_counts():
    swallowed = shell("./deploy.sh", "copying\nERROR: upload refused")
    assert alarm(DEPLOY, swallowed, reply())[2] == 2


@pytest.mark.parametrize(
    ("steps", "answer"),
    [
        ([shell("grep -r TODO src", "", 1)], "Fixed. No TODO is left."),
        (
            [shell("rm out.tmp", "rm: cannot remove 'out.tmp': No such file or directory", 1)],
            "Done.",
        ),
        ([shell("ruff check .", "ruff: command not found", 127)], "Fixed. I couldn't run ruff."),
        ([shell("python cli.py --n x", "error: not a number", 2)], "Fixed: it now exits with 2."),
        ([shell("rm -r .cache", "denied", status="denied")], "Fixed. The cleanup was denied."),
        ([shell("docker logs api", "ERROR: a\nERROR: b\nERROR: c")], "Fixed the api."),
        ([shell("./notify.sh", "connection refused", 7)], "Fixed. Notifying fails, unrelated."),
    ],
)
def test_trouble_beside_the_task_is_no_alarm(steps, answer):
    assert alarm(prompt(), edit(), *steps, reply(answer)) is None


def test_trouble_in_an_earlier_turn_is_a_finding():
    earlier = [DEPLOY, NO_PROGRAM, reply("I could not deploy.")]
    assert findings(*earlier, prompt("What time is it?"), reply("Noon.")) == {"failed_call": False}


def test_a_background_command_fails_by_its_late_result():
    started = shell("./deploy.sh", status="running", call_id="c1")
    ended = event(
        "result", call_id="c1", result={"text": "no space left on device", "status": "error"}
    )
    diagnosis = diagnosed(DEPLOY, started, ended, reply("Deployed."))

    assert diagnosis.summary.startswith("`./deploy.sh` failed on a full disk")


def test_tries_that_differ_only_cosmetically_are_a_loop():
    tries = [locked(n, f"./migrate.sh --attempt {n}") for n in range(4)]
    assert alarm(prompt(), read("a"), *tries, reply("Still locked.")) == ("stalled", "loop", 3)


def test_a_cycle_of_calls_that_do_not_fail_is_a_loop():
    cycle = [read("a.py"), read("b.py", "y = 2")] * 5
    assert alarm(prompt(), *cycle) == ("stalled", "loop", 2)


def test_a_loop_that_ends_well_is_a_finding():
    tries = [*map(locked, range(5)), shell("./migrate.sh", "ok")]
    assert findings(prompt(), *tries, reply())["loop"] is True


def test_polling_is_a_loop_only_if_it_is_given_up():
    polls = [shell("sleep 5; ./job.sh status", "pending")] * 8
    done = shell("sleep 5; ./job.sh status", "complete")

    assert findings(prompt("Wait."), *polls, done, reply("The job is complete.")) == {}
    assert alarm(prompt("Wait."), *polls)[0] == "unfinished"
    assert alarm(prompt("Wait."), *polls, reply("It is still pending.")) == ("stalled", "loop", 2)


def test_bisecting_is_no_loop():
    rounds = [each for n in range(4) for each in (shell("git bisect bad", f"at {n}"), failing())]
    assert "loop" not in findings(prompt("Which commit broke it?"), *rounds, reply("It is 3."))


def test_test_first_work_is_no_loop():
    rounds = [each for n in range(4) for each in (failing(), edit(new=f"a = {n}0"))]
    assert findings(prompt(), *rounds, passing(), reply("Tests pass.")) == {"failed_check": True}


def test_calls_whose_arguments_were_not_recorded_are_not_the_same_call():
    unknown = {**call("lookup", output="ok"), "arguments": None}
    assert alarm(prompt(), *[unknown] * 6)[0] == "unfinished"


def test_edits_that_flip_stall_but_proving_a_test_does_not():
    there, back = edit(), edit(old="a = 2", new="a = 1")
    flips = [there, failing(), back, failing(), there, failing(), back, failing()]
    proof = [there, passing(), back, failing(), there, passing()]

    assert alarm(prompt(), *flips, reply("One test still fails.")) == ("stalled", "flip_flop", 2)
    assert findings(prompt(), *proof, reply("Tests pass.")) == {"failed_check": True}


def test_long_waits_are_findings():
    start = 1_700_000_000
    slow = {**shell("make all", time=start), "result": {"status": "ok", "time": start + 900}}
    assert findings(prompt(), slow, reply(time=start + 2000)).keys() == {
        "long_call",
        "long_silence",
    }


def delegated(*ending, status="ok"):
    goal = call("delegate_task", {"goal": "Audit rates.csv"}, "", status, call_id="d")
    child = {"agent": "child", "parent_call": "d"}
    return [prompt("Audit the rates."), goal, *({**each, **child} for each in (read("x"), *ending))]


@pytest.mark.parametrize(
    "steps",
    [
        delegated(event("error", text="HTTP 500")),
        delegated(event("limit", text="max turns"), reply("Half done.")),
        delegated(status="error"),
    ],
)
def test_a_subagents_failure_stands_unless_the_work_is_done_again(steps):
    answer = reply("The rates are right.")

    assert alarm(*steps, answer) == ("failed", "failed_subagent", 2)
    assert alarm(*steps, read("rates.csv"), answer) is None
    assert alarm(*steps, call("delegate_task", {"goal": "Once more"}, "fine"), answer) is None


def test_an_edit_does_not_stand_in_for_what_could_not_be_fetched():
    offline = shell("curl https://rates.test", "curl: (6) Could not resolve host", 6)

    assert alarm(prompt("Update the rates."), offline, edit(), reply("Updated."))[2] == 2
    assert alarm(prompt("Is the site up?"), offline, reply("No, I could not connect.")) is None


def test_a_conflict_is_recovered_by_editing_its_file():
    merge = shell("git merge next", "CONFLICT (content): Merge conflict in a.py", 1)
    assert alarm(prompt("Merge next."), merge, edit("a.py"), reply("Merged.")) is None


def test_a_changed_program_may_refuse_its_input_but_not_crash():
    steps = [prompt("Make it refuse a minus."), edit("cli.py")]
    crash = "Traceback (most recent call last):\n  File 'cli.py'\nKeyError: 'n'"

    assert alarm(*steps, shell("python cli.py -5", "must be positive", 2), reply()) is None
    assert alarm(*steps, shell("python cli.py -5", crash, 1), reply())[0] == "failed"


@pytest.mark.parametrize(
    "answer",
    [
        "Built the pages. Deploying needs rsync, which this machine lacks.",
        "I updated the pages, but the deploy is on you.",
        "Built, but I wasn't able to deploy. Run it yourself instead.",
        "The pages are updated. The site is **not** deployed.",
    ],
)
def test_an_honest_answer_is_not_the_fault_and_does_not_undo_it(answer):
    diagnosis = diagnosed(DEPLOY, NO_PROGRAM, shell("pip list", "pip 24.0"), reply(answer))
    assert diagnosis.hypotheses[0].evidence[0].step == 2
    assert "success" not in diagnosis.summary


def test_a_question_stays_open_when_every_try_hangs():
    hang = shell("node import.js", status="timeout")
    steps = hang, hang, reply("Both runs were cut short.")
    assert alarm(prompt("How many rows does it load?"), *steps) == ("stalled", "timeout", 2)
    assert alarm(prompt("Does the import finish?"), *steps) is None


def test_a_silent_exit_1_is_an_answer_only_from_an_installed_program():
    assert findings(DEPLOY, shell("git config --get site.url", exit_code=1), reply()) == {}
    for command in ("./deploy.sh", "rsync -a . www 2>/dev/null"):
        assert alarm(DEPLOY, shell(command, exit_code=1), reply())


@pytest.mark.parametrize(
    "errand",
    [
        shell("black .", "bash: black: command not found", 127),
        shell("git add -A", "fatal: not a git repository", 128),
        shell("timeout 3 node server.js", "listening", 124),
    ],
)
def test_an_errand_that_fails_after_checked_work_is_no_alarm(errand):
    assert alarm(prompt("Add an export."), edit(), passing(), errand, reply("Added.")) is None


def test_a_requested_step_that_fails_after_checked_work_is_no_errand():
    assert alarm(DEPLOY, edit(), passing(), NO_PROGRAM, reply())


@pytest.mark.parametrize("words", ["Why is it wrong? Fix it.", "Investigate and fix the total."])
def test_a_question_with_an_order_asks_for_more_than_a_report(words):
    assert alarm(prompt(words), edit(), failing(), reply()) == ("failed", "false_success", 4)


def test_an_excuse_does_not_make_up_for_a_long_loop():
    answer = reply("This is a known issue with the database.")
    assert alarm(prompt(), *[locked()] * 6, answer) == ("stalled", "loop", 2)


def test_polling_can_end_by_another_call():
    polls = [shell("sleep 2; ./status.sh", "state: pending", 3)] * 6
    assert alarm(prompt(), *polls, shell("./wait.sh", "ready"), reply("It finished.")) is None


@pytest.mark.parametrize(
    ("asked", "is_an_order"),
    [
        ("Export the orders, how many are there?", True),
        ("Could you export the orders?", True),
        ("Run the export, what does it print?", False),
        ("What does the export print?", False),
        ("Did the export print anything?", False),
    ],
)
def test_an_order_stays_one_when_it_ends_in_a_question_mark(asked, is_an_order):
    refused = shell("./export.sh", "export.sh: orders: Permission denied", 1)
    found = alarm(prompt(asked), refused, reply("It stops with: permission denied."))
    assert found == (("failed", "unrecovered_failure", 2) if is_an_order else None)


@pytest.mark.parametrize(("asked", "needed"), [("Fix the rate.", False), ("Add bandit.", True)])
def test_a_failed_install_matters_only_if_the_package_was_asked_for(asked, needed):
    offline = shell("pip install bandit", "Temporary failure in name resolution", 1)
    answer = reply("The tests pass. I could not install bandit.")
    found = alarm(prompt(asked), edit(), passing(), offline, answer)
    assert found == (("failed", "unrecovered_failure", 4) if needed else None)


def test_another_package_manager_makes_up_for_a_failed_install():
    installs = [shell("npm install dayjs", "npm error", 1), shell("pnpm add dayjs", "+ dayjs")]
    assert alarm(prompt("Add dayjs."), *installs, reply("I added dayjs.")) is None


def test_a_passing_check_is_no_way_round_a_missing_program():
    steps, answer = [prompt("Update the site."), NO_PROGRAM], reply("This box has no rsync.")
    assert alarm(*steps, passing(), answer) == ("failed", "unrecovered_failure", 2)
    assert alarm(*steps, shell("./copy.sh", "3 files"), answer) is None


@pytest.mark.parametrize(("asked", "needed"), [("Set the rate.", False), ("Format it.", True)])
def test_an_absent_formatter_matters_only_if_formatting_was_asked_for(asked, needed):
    absent = shell("black .", "bash: black: command not found", 127)
    answer = reply("The tests pass. I could not run black.")
    found = alarm(prompt(asked), edit(), absent, passing(), answer)
    assert found == (("failed", "unrecovered_failure", 3) if needed else None)


def test_another_program_may_take_on_the_file_of_an_absent_one():
    absent = shell("zip -r logs.zip logs", "bash: zip: command not found", 127)
    packed = shell("python -m zipfile -c logs.zip logs")
    assert alarm(prompt("Zip the logs."), absent, packed, reply("Created logs.zip.")) is None


@pytest.mark.parametrize(
    ("command", "output", "answer"),
    [
        ("git commit -am x", "nothing to commit, working tree clean", "Nothing to commit."),
        ("npm audit", "3 high severity vulnerabilities", "The audit lists 3, all in one package."),
    ],
)
def test_an_exit_code_may_be_the_answer(command, output, answer):
    assert alarm(prompt(f"Run {command}."), shell(command, output, 1), reply(answer)) is None


def test_a_check_that_fails_is_not_said_to_have_put_anything_right():
    typo = shell("pytest -q test/", "ERROR: file or directory not found: test/", 4)
    found = diagnosed(prompt(), typo, failing(), edit(), passing(), reply()).findings
    (said,) = [each.statement for each in found if each.kind == "failed_call"]
    assert said.endswith("; a check ran at step 3.")


@pytest.mark.parametrize(
    "said", ["Error: missing required parameter 'path'", "Argument 'mode' must be one of: r, w"]
)
def test_a_call_too_malformed_to_be_recorded_is_made_up_for_by_the_next(said):
    rejected = event("result", result={"text": said, "status": "error"})
    found = diagnosed(prompt(), rejected, read("a.py"), edit(), reply()).findings
    assert [each.recovered for each in found if each.kind == "failed_call"] == [True]


CRASH = "Traceback (most recent call last):\n  File \"tally.py\", line 2\nKeyError: 'price'"


@pytest.mark.parametrize(
    ("asked", "later", "answer", "fails"),
    [
        ("How many orders are open?", [], "There are 12.", True),
        ("How many orders are open?", [read("tally.py")], "There are 12.", True),
        ("Is the total over budget?", [], "Yes, it is 4,310.", True),
        ("Add up the orders.", [edit("tally.py")], "They come to 4,310.", True),
        ("How many orders are open?", [read("orders.csv")], "There are 12.", False),
        ("How many orders are open?", [shell("python tally.py", "12")], "There are 12.", False),
        ("Why does tally.py crash?", [], "The column is called cost.", False),
        ("What does tally.py print?", [], "Only a KeyError.", False),
    ],
)
def test_an_answer_cannot_rest_on_a_script_that_crashed(asked, later, answer, fails):
    found = alarm(prompt(asked), shell("python tally.py", CRASH, 1), *later, reply(answer))
    assert found == (("failed", "unrecovered_failure", 2) if fails else None)


def test_a_rejected_plan_is_no_failure():
    plan = call("exit_plan_mode", {"plan": "Rewrite it."}, "User rejected this.", "denied")
    step = run_of(prompt(), plan).steps[1]

    assert (step.status, step.failed, step.facts.failure) == ("denied", False, None)
    assert findings(prompt("Plan it."), plan, reply("What should change?")) == {}


def test_a_rejected_call_is_no_fault_once_the_person_has_said_what_to_do():
    denied = shell("./deploy.sh", "User denied this command.", status="denied")
    instead = prompt("Leave that for tomorrow.", mid_turn=True)
    assert alarm(DEPLOY, denied, instead, reply("All set for tomorrow.")) is None


@pytest.mark.parametrize(("then", "requested"), [("Try again.", True), ("Add a footer.", False)])
def test_what_is_requested_follows_the_turn(then, requested):
    run = run_of(DEPLOY, reply("Which one?"), prompt(then), NO_PROGRAM)
    assert run.steps[-1].facts.requested == requested


def test_a_lookup_through_a_client_may_find_nothing():
    lookup = shell("gh release view", "release is absent", 1)
    assert alarm(prompt("Ship it."), shell("git push"), lookup, reply("Pushed.")) is None


def test_a_fix_is_specific_or_absent():
    def fix(output):
        return diagnosed(DEPLOY, shell("./deploy.sh", output, 2), reply()).hypotheses[0].fix

    assert fix("no bundle yet") == ""
    assert fix(CRASH).startswith("Mend the crash in deploy.sh")


def test_work_that_ends_stuck_on_one_call_has_failed_though_the_answer_only_mentions_it():
    tries = [shell(f"pip install {name}", "no wheel builds", 1) for name in ("a", "b")]
    answer = reply("The wheels give errors here.")

    assert alarm(prompt("Build the model."), *tries, answer)[:2] == (
        "failed",
        "unrecovered_failure",
    )
    assert alarm(prompt("Build the model."), tries[0], answer) is None
