"""`workflows`: which routines are found, and what the script for one does."""

import json
import shutil
import stat
import subprocess
import sys

import pytest

from rundebug.adapters.files import open_file
from rundebug.core.model import About
from support import histories
from support.harnesses import claude_line
from support.homes import write
from support.runs import call, event, prompt, shell, write_trace

NAMES = ("login", "cart", "search", "tax")
FAILED_TEST = "FAILED tests/test_a.py::test_a - assert 1 == 2\n1 failed in 0.1s"
READ = call("read_file", {"path": "README.md"}, "# Shop")
EDIT = call("write_file", {"path": "src/shop.py", "content": "x = 1\n"})


@pytest.fixture
def history(workbench, tmp_path):
    """Imports a session for each name. `calls` gives its command lines and other events."""

    def add(calls, names=NAMES[:3], project="/srv/shop", keep="evidence"):
        for name in names:
            events = [shell(each) if isinstance(each, str) else each for each in calls(name)]
            path = write_trace(tmp_path / "session.jsonl", prompt(f"Ship {name}."), *events)
            about = About(session=project + name, folder=project)
            items = [*open_file(path, None, False).items(), about]
            workbench.add(items.copy, "v1", keep)

    return add


@pytest.fixture
def found(cli):
    return lambda *words: list(
        map(json.loads, cli("workflows", "--json", *words).stdout.splitlines())
    )


@pytest.fixture
def commands(found):
    return lambda *words: [row["commands"] for row in found(*words)]


@pytest.fixture
def script(cli, tmp_path):
    """Compiles the best workflow, and runs it in `tmp_path` with these arguments."""

    def run(*words):
        assert cli("workflows", 1, "--out", tmp_path / "routine.py").exit_code == 0
        argv = [sys.executable, tmp_path / "routine.py", *words]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)

    return run


def ship(name):
    return [
        "ruff format .",
        "git status --short",
        "pytest -q 2>&1 | tail -5",
        READ,
        f"git add src/{name[::-1]}.py {'README.md' * (name == 'cart')}",
        f"git commit -m \"$(cat <<'EOF'\nMend {name}\n\nIt's done.\nEOF\n)\"",
        f"git push -u origin fix/{name}",
        f"gh pr create --head=fix/{name} --title 'Mend {name}'",
    ]


SHIP = [
    "ruff format .",
    "pytest -q",
    "git add {files...}",
    "git commit -m {message}",
    "git push -u origin {branch}",
    "gh pr create --head={branch} --title {title}",
]


@pytest.mark.parametrize("keep", ["evidence", "excerpts", "full"])
def test_a_routine_is_found_once_with_its_parameters_and_evidence(history, found, workbench, keep):
    history(ship, keep=keep)
    (row,) = found()
    assert row["commands"] == SHIP
    assert (row["project"], row["sessions"], row["turns_saved"]) == ("shop", 3, 15)
    assert {each["run_id"] for each in row["evidence"]} == set(workbench.store.ids())
    assert row["evidence"][0]["steps"] == [2, 4, 6, 7, 8, 9]


def test_two_sessions_are_too_few_however_often_they_are_imported(history, commands, cli):
    history(lambda name: ship(name) * 3, NAMES[:2])
    history(lambda name: ship(name) * 4, NAMES[:2])
    assert commands() == []
    assert "No workflow found in 2 sessions" in cli("workflows").stdout


def test_projects_are_not_mixed(history, commands):
    history(ship, NAMES[:2], "/srv/shop")
    history(ship, NAMES[2:], "/other/shop")
    assert commands("--all") == []
    assert commands("--project", "shop") == [SHIP]  # clones, which the user asked for together


def test_staging_is_one_step_however_the_files_are_named(history, commands):
    staged = dict(zip(NAMES, ["-A", "a.py", "-u src", "b.py c.py"], strict=True))
    history(lambda name: [f"git add {staged[name]}", "git commit -m x", "git push"], NAMES)
    assert commands() == [["git add {files...}", "git commit -m x", "git push"]]


def test_the_project_that_you_are_in_is_the_default(history, commands, tmp_path, monkeypatch):
    history(ship)
    history(lambda _: ["make", "sudo make install"], project=str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert commands() == [["make", "sudo make install"]]
    assert commands("--project", "shop") == [SHIP]
    assert commands("--all") == [SHIP, ["make", "sudo make install"]]


@pytest.mark.parametrize(
    "calls",
    [
        ["git status", "git diff", "ls -la", "git log --oneline | head"],
        ["gh pr checks 7", "gh api repos/a/b/pulls", "git ls-tree HEAD", "git tag -l"],
        ["git add -A", "git commit -m x"],
        ["pytest tests/test_a.py -x", "pytest"],
        ["python -c 'import a'", "node -e 'b()'"],
        ["make lint && make test"],
        ["make lint", EDIT, "make test"],
        ["make lint", "cat > src/a.py <<EOF\nx = 1\nEOF", "make test"],
        ["make lint", prompt("Now test it."), "make test"],
        ["make", shell("./deploy.sh", "refused", 1), "./announce.sh"],
        ["make", shell("git push", "The user said no.", status="denied")],
        ["make", shell("./serve.sh", status="running")],
        [call("execute_code", {"code": f"import os\nshow {n}\nplot {n}"}) for n in "ab"],
    ],
    ids=str,
)
def test_these_are_no_routines(history, commands, calls):
    history(lambda _: calls)
    assert commands() == []


def test_a_retry_and_a_one_off_command_do_not_hide_a_routine(history, commands):
    between = {
        "login": [shell("pytest", "pytest: command not found", 127)],
        "cart": [shell("uv run pytest", FAILED_TEST, 1), "pip install flaky"],
        "search": [shell("cat missing.txt", "No such file or directory", 1)],
    }
    history(lambda name: ["make lint", *between[name], "uv run pytest", "git push"])
    assert commands() == [["make lint", "uv run pytest", "git push"]]


def test_calls_of_one_request_save_no_turn(history, found):
    usage = event("usage", input_tokens=10, output_tokens=1)
    history(lambda _: [usage, "make lint", "make test", usage, "git push"])
    assert [row["turns_saved"] for row in found()] == [3]


def test_different_routines_are_ranked_and_variants_are_left_out(history, commands):
    def calls(name):
        version = f"1.{len(name)}.0"
        release = ["pytest -q", f"npm version {version}", f"docker push shop:v{version}"]
        return [*ship(name), prompt(), *ship(name)[:3], prompt(), *release]

    history(calls)
    release = ["pytest -q", "npm version {version}", "docker push shop:v{version}"]
    assert commands() == [SHIP, release]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd /srv/shop/web && npm ci", "cd web && npm ci"),
        ("cd packages/NAME && npm ci", "cd {folder} && npm ci"),
        ("git -C /srv/shop pull --ff-only", "git pull --ff-only"),
        ("export CI=1 && MODE=NAME ./pack.sh", "env CI=1 MODE={mode} ./pack.sh"),
        ("sudo bash -c 'systemctl restart shop'", "sudo systemctl restart shop"),
        ("./deploy.sh NAME", "./deploy.sh {deploy_argument}"),
        ("twine upload dist/*", "twine upload {upload_paths...}"),
        ('git tag "$TAG"', "git tag {tag}"),
        ("git tag '$TAG'", "git tag '$TAG'"),
        ("git branch -d NAME", "git branch -d {branch}"),
        ("sed -i s/x/NAME/ setup.cfg", "sed -i {sed_path} setup.cfg"),
    ],
)
def test_how_a_command_is_written(history, commands, line, expected):
    history(lambda name: ["make", line.replace("NAME", name)])
    assert commands() == [["make", expected]]


def test_arguments_that_only_some_runs_had_are_optional(history, script):
    history(lambda name: ["make", f"./pack.sh {'--level 9' * (name == 'cart')} out"])
    assert "2. ./pack.sh out  (" in script().stdout
    assert "2. ./pack.sh --level 1 out  (" in script("--pack-options", "--level 1").stdout


@pytest.mark.parametrize(
    "line",
    [
        "pg_dump shop | psql copy",
        "./schema.sh > schema.sql",
        "docker rm shop || true",
        "for f in a b; do ./pack.sh $f; done",
        "if [ -d out ]; then ./pack.sh; fi",
    ],
)
def test_what_needs_a_shell_must_be_filled_in_before_anything_runs(history, script, tmp_path, line):
    history(lambda _: ["mkdir started", line])
    ran = script("--run")
    assert (ran.returncode, "Fill in step 2" in ran.stderr) == (2, True)
    assert line.split()[-1] in script().stdout
    assert not (tmp_path / "started").exists()


def test_a_cut_line_is_left_to_the_user_unless_all_text_was_kept(history, found):
    line = f"./pack.sh --label '{'word ' * 50}' --fast"
    history(lambda _: ["make", line], project="/srv/cut")
    history(lambda _: ["make", line], project="/srv/whole", keep="full")
    (cut,), (whole,) = found("--project", "cut"), found("--project", "whole")
    assert cut["commands"][1] == "./pack.sh --label {label}"
    assert (cut["parameters"][0]["reason"], cut["steps"][1]["cut"]) == ("cut", True)
    assert whole["commands"][1] == line


def test_what_was_cut_off_a_line_is_not_skipped(history, commands):
    files = " ".join(f"src/module_{number}.py" for number in range(20))
    history(lambda _: ["make", f"git add {files} && git commit -m x", "git push"], project="/a")
    history(lambda _: ["make", f"./pack.sh {files} && ./sign.sh", "git push"], project="/b")
    assert commands("--project", "a")[0][2:] == ["git commit -m {message}", "git push"]
    assert [each.split()[0] for each in commands("--project", "b")[0]] == ["make", "./pack.sh"]


def test_a_secret_is_a_parameter_that_is_not_printed(history, script, tmp_path):
    token = "ghp_" + "Zx81Kq0Lm3" * 3 + "Ab12Cd"
    history(lambda _: ["make", f"curl -X POST -H 'Authorization: Bearer {token}' localhost"])
    assert "Bearer <token>" in script("--token", "mine").stdout
    assert token not in (tmp_path / "routine.py").read_text()


def test_hide_rules_apply_to_what_was_stored_before_them(history, cli):
    history(lambda _: ["make", "./deploy.sh --host bluebird", "bluebird-notify | wall"])
    assert cli("config", "set", "redact.hide_literals", '["bluebird"]').exit_code == 0
    for words in ([], ["--json"], [1], [1, "--out", "-"]):
        shown = cli("workflows", *words).stdout
        assert "deploy.sh" in shown
        assert "bluebird" not in shown


def test_a_step_that_is_not_known_to_be_harmless_needs_leave(history, found, script):
    history(lambda name: ["./tidy.sh", "make lint", "terraform destroy", f"pytest t/{name}.py"])
    assert [step["destructive"] for step in found()[0]["steps"]] == [True, False, True, True]
    assert "2. make lint\n3. terraform destroy  (not known to be harmless)" in script().stdout
    ran = script("--run", f"--{found()[0]['parameters'][0]['name'].replace('_', '-')}", "t/a.py")
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "step 1, step 3, step 4. Read the plan, and add --allow-destructive" in ran.stderr


@pytest.mark.parametrize(
    "line",
    [
        "test -f .staging && ./wipe.sh",
        "[ -f .staging ] && ./wipe.sh",
        "[[ $ENV == staging ]] && ./wipe.sh",
        "(( STAGING )) && ./wipe.sh",
        "grep -q staging .env && echo yes && ./wipe.sh",
        "git branch | grep -q staging && ./wipe.sh",
        "./stage.sh | grep -q staging && ./wipe.sh",
        "python -c 'import staging' && ./wipe.sh",
        "./is-NAME.sh && ./wipe.sh",
        "test -f .live || ./wipe.sh",
        "test -f .live || (echo no; ./wipe.sh)",
        "test -f .staging && (echo yes; ./wipe.sh)",
        "test -f .staging || exit 1; ./wipe.sh",
        "test -f .live && exit\n./wipe.sh",
        "! test -f .live && ./wipe.sh",
        "set -e; test -f .staging; ./wipe.sh",
        "bash -ec 'test -f .staging; ./wipe.sh'",
        "bash -c 'if test -f .staging; then ./wipe.sh; fi'",
        "bash -c 'test -f .staging && ./wipe.sh'",
        "while test -f .staging; do ./wipe.sh; done",
        "case $ENV in staging) ./wipe.sh;; esac",
        "STAGE=$(cat .staging) && ./wipe.sh",
        ": ${STAGING:?}; ./wipe.sh",
        "source staging.env; ./wipe.sh",
        "unset LIVE; ./wipe.sh",
        "cd staging && cd .. && ./wipe.sh",
        "cd staging || true; ./wipe.sh",
        "cd - && ./wipe.sh",
    ],
)
def test_no_step_loses_its_condition(history, found, line):
    history(lambda name: ["make", "make lint", line.replace("NAME", name), "git push"])
    [step] = [step for step in found()[0]["steps"] if "wipe" in step["command"]]
    assert step["argv"] is None
    assert not step["command"].startswith("./wipe.sh")


def test_a_condition_that_is_a_step_stops_the_script(history, script, tmp_path):
    for name, text in {"allowed.sh": "test -f .staging", "wipe.sh": "touch wiped"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o700)
    history(lambda _: ["./allowed.sh && ./wipe.sh", "sync"])
    assert script("--run", "--allow-destructive").returncode == 1
    assert not (tmp_path / "wiped").exists()
    (tmp_path / ".staging").touch()
    assert script("--run", "--allow-destructive").returncode == 0
    assert (tmp_path / "wiped").exists()


def test_a_script_without_a_condition_cites_only_the_sessions_without_it(history, found):
    history(lambda name: ["make", "ls out && git push" if name == "tax" else "git push"], NAMES)
    [row] = found()
    assert (row["commands"], row["sessions"]) == (["make", "git push"], 3)


@pytest.mark.parametrize("line", ["./sign.sh 2>&1 | tail", "./sign.sh; echo $?", "npm test | head"])
def test_a_command_whose_failure_was_always_hidden_is_not_compiled(history, found, line):
    def compiled():
        return [step["argv"] for row in found() for step in row["steps"] if step["argv"]]

    history(lambda _: ["make", shell(line, "no key for this host"), "git push"])
    assert compiled() == [["make"], ["git", "push"]]
    bare = line.split(" 2>")[0].split(";")[0].split(" |")[0]
    history(lambda _: ["make", bare, "git push"], NAMES[3:])
    assert bare.split() in compiled()


@pytest.mark.parametrize(
    ("calls", "last"),
    [
        (["cd web", "make", "./wipe.sh"], "cd web && ./wipe.sh"),
        (["cd web", "make", "cd /srv/shop/api && ./wipe.sh"], "cd api && ./wipe.sh"),
        ([shell("cd web", "cd: web: No such file", 1), "make", "./wipe.sh"], "./wipe.sh"),
        (["cd web && make", "./wipe.sh"], "cd {folder} && ./wipe.sh"),
        (["cd web && make", "cd web && ./wipe.sh"], "cd web && ./wipe.sh"),
        (["(cd web && make)", "./wipe.sh"], "./wipe.sh"),
        (["make", "cd web && ./wipe.sh /srv/shop/out"], "cd web && ./wipe.sh /srv/shop/out"),
    ],
)
def test_a_step_runs_in_the_folder_that_it_ran_in_or_asks_for_one(history, commands, calls, last):
    history(lambda _: calls)
    assert commands()[0][-1] == last


def test_claude_code_returns_from_a_folder_outside_the_project(commands, tmp_path):
    calls = ["cd /opt/tools && make", "./pack.sh"]
    histories.store(tmp_path, *(histories.task(*map(histories.bash, calls)) for _ in range(3)))
    assert commands() == [calls]


def test_a_virtual_environment_must_be_active(history, script, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    history(lambda _: ["make", "source .venv/bin/activate && mypy"])
    assert "Activate the virtual environment of step 2" in script("--run").stderr


def test_trace_text_stays_text(history, script, tmp_path):
    hostile = '"""+__import__("os").mkdir("owned")+""" %s {0} $(mkdir owned) \\'
    history(lambda n: [f"touch -- '{hostile}'", f"mkdir -- '{n}{hostile}'", "sync"])
    assert script("--help").returncode == 0
    assert (
        script("--run", "--allow-destructive", "--mkdir-argument", "; mkdir owned").returncode == 0
    )
    made = {path.name for path in tmp_path.iterdir()} - {"routine.py", "session.jsonl"}
    assert made == {hostile, "; mkdir owned"}


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_script_really_runs_and_stops_at_the_first_failure(
    history, script, tmp_path, monkeypatch
):
    def git(*words):
        ran = subprocess.run(["git", *words], cwd=tmp_path, capture_output=True, check=True)
        return ran.stdout.decode().strip()

    for key in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{key}", "test")
    git("init", "-b", "main")
    git("init", "--bare", "remote.git")
    git("remote", "add", "origin", "remote.git")
    (tmp_path / "a.txt").write_text("a")
    history(lambda name: [f"git checkout -b fix/{name}", *ship(name)[4:7]])
    given = ["--allow-destructive", "--branch", "topic", "--message", "Add a", "--files"]

    assert "4. git push -u origin topic" in script(*given, "a.txt").stdout
    assert script("--run").returncode == 2
    assert git("branch", "--show-current") == "main"
    assert stat.S_IMODE((tmp_path / "routine.py").stat().st_mode) == 0o600

    failed = script("--run", *given, "missing.txt")
    assert (failed.returncode, "step 2 failed" in failed.stderr) == (128, True)
    assert "git commit" not in failed.stdout

    assert script("--run", *given, "a.txt").returncode == 0
    assert git("-C", "remote.git", "log", "--format=%s", "topic") == "Add a"


def test_bad_usage_is_refused(history, cli, tmp_path):
    history(ship)
    history(ship, project="/srv/bare", keep="metadata")
    assert "3 sessions left out" in cli("workflows").stderr
    assert "no workflow 2" in cli("workflows", 2).stderr
    for words in (
        ["--out", tmp_path / "a.py"],
        [1, "--out", tmp_path],
        ["--all", "--project", "."],
    ):
        assert cli("workflows", *words).exit_code == 2


def test_a_step_runs_in_the_folder_that_its_call_named(history, commands):
    in_web = call("bash", {"command": "npm ci", "workdir": "/srv/shop/web"}, "ok", exit_code=0)
    history(lambda name: [in_web, "./pack.sh"])
    assert commands() == [["cd web && npm ci", "./pack.sh"]]


def test_a_step_runs_where_the_harness_says_that_its_shell_stood(workbench, tmp_path, commands):
    for name in NAMES[:3]:
        said = [(".", histories.person(name)), (".", histories.bash("cd web && make"))]
        lines = [
            claude_line(message, sessionId=name, cwd=f"/srv/shop/{folder}".removesuffix("/."))
            for folder, messages in [*said, ("web", histories.bash("./wipe.sh"))]
            for message in messages
        ]
        workbench.import_file(write(tmp_path / f"{name}.jsonl", lines))
    assert commands() == [["cd web && make", "cd web && ./wipe.sh"]]


def test_commands_that_only_meet_by_chance_are_no_workflow(history, commands):
    def calls(name):
        alone = [each for _ in range(2) for each in (EDIT, "./notify.sh", EDIT, "terraform plan")]
        return ["./notify.sh", "terraform plan", *alone]

    history(calls)
    assert commands() == []
