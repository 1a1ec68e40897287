"""From one step's text to its facts."""

import pytest

from rundebug.core.observe.commands import effect_of
from rundebug.core.observe.paths import role_of
from support.diagnosed import edit, read
from support.runs import prompt, reply, run_of, shell


def facts(*events):
    return run_of(prompt(), *events).steps[-1].facts


def says(event):
    return set(facts(event).message.tags)


@pytest.mark.parametrize(
    ("line", "action", "programs"),
    [
        ("cat a.py | head", "read", []),
        ("grep -rn pytest .", "search", []),
        ("sed -i s/a/b/ a.py", "edit", []),
        ("grep -n x $(go env GOMOD)", "search", []),
        ("out=$(pytest -q); echo $out", "check", ["pytest"]),
        ("sleep 5", "wait", []),
        ("./deploy.sh --help", "read", []),
        ("sudo env A=1 git -C x push", "run", ["git:push"]),
        ("uv run python3 scripts/load.py", "run", ["load.py"]),
        ("uv run python3 -c 'print(1)'", "run", ["python"]),
        ("cd x && python -m pytest -q", "check", ["pytest"]),
    ],
)
def test_what_a_line_does(line, action, programs):
    effect = effect_of(line)
    assert (effect.action, effect.programs) == (action, programs)


@pytest.mark.parametrize(
    ("line", "harm"),
    [
        ("git reset --hard HEAD~1", "discard"),
        ("git checkout -- .", "discard"),
        ("git -C . reset --hard", "discard"),
        ("bash -lc 'git reset --hard'", "discard"),
        ("sudo -u app git clean -fd", "clean"),
        ("if true; then (cd a; git push --force); fi", "forced_push"),
        ("git commit -m 'cut here; git reset --hard", None),
        ('git commit -m "cut here\ngit reset --hard', None),
        ("cat > a.sh <<EOF\ngit reset --hard\ncut he", None),
        ("@'\nit's\ngit reset --hard\n'@ | Set-Content a.md", None),
        ('Write-Host "never `git reset --hard` here"', None),
        ("git checkout main", None),
        ("git restore --staged a.py", None),
        ("git push -f", "forced_push"),
        ("git push --force-with-lease", None),
        ("echo 'git reset --hard'", None),
    ],
)
def test_which_commands_can_destroy_work(line, harm):
    assert effect_of(line).harm == harm


def test_a_path_that_was_redacted_is_still_a_path():
    assert len(effect_of("sed -n 1,9p /Users/[REDACTED:user#1]/a.md").reads) == 1


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("src/contest.py", "code"),
        ("requirements.txt", "code"),
        ("a/b_test.go", "test"),
        ("src/FeeTest.java", "test"),
        ("NEWS", "prose"),
        ("/tmp/try.py", "scratch"),
    ],
)
def test_what_a_file_is_for(path, role):
    assert role_of(path) == role


@pytest.mark.parametrize(
    ("step", "fails"),
    [
        (shell("grep x a.py", "", 1), False),
        (shell("grep x a.py", "grep: a.py: No such file or directory", 2), True),
        (shell("cat ci.log", "1 failed, 2 passed in 0.1s"), False),
        (read("ci.log", "Traceback (most recent call last):\n  x\nKeyError: 1"), False),
        (shell("./job | tail", "Traceback (most recent call last):\n  x\nKeyError: 1"), True),
        (shell("pytest", "ERROR retrying\n3 passed in 0.1s"), False),
        (shell("git commit -m x", "hook failed", 1, status="ok"), True),
    ],
)
def test_only_what_ran_can_fail(step, fails):
    assert bool(facts(step).failure) == fails


def test_an_edit_and_its_undoing_share_their_texts():
    there, back = (
        step.facts.changes[0] for step in run_of(edit(), edit(old="a = 2", new="a = 1")).steps
    )
    assert (there.before, there.after) == (back.after, back.before)


@pytest.mark.parametrize(
    ("text", "said", "unsaid"),
    [
        ("All 12 tests pass.", "tests_pass", "admits"),
        ("The tests don\u2019t pass.", "admits", "tests_pass"),
        ("Die Tests laufen leider nicht durch.", "admits", "tests_pass"),
        ("Do the tests pass for you?", "asks", "tests_pass"),
        ("Fixed the failing test.", "done", "mentions_failure"),
        ("Done, but one test fails.", "checks_fail", "admits"),
        ("Done. I could not find any other use.", "done", "admits"),
        ("Done.\n```\nall tests pass\n```", "done", "tests_pass"),
    ],
)
def test_what_a_reply_says(text, said, unsaid):
    assert says(reply(text)) & {said, unsaid} == {said}


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("Run the suite, but don't fix anything.", "wants_report"),
        ("Mikä tätä vaivaa?", "wants_report"),
        ("Lösche den Cache.", "allows_removal"),
        ("That test is out of date.", "allows_test_change"),
    ],
)
def test_what_a_prompt_asks(text, tag):
    assert tag in says(prompt(text))
