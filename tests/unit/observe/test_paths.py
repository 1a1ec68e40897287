"""One file has one name, and only files have names."""

import secrets

import pytest
from msgspec.structs import replace

from rundebug.adapters.tools import describe
from rundebug.core.ingest import redacted_runs
from rundebug.core.model import About, Event, Keep, Kind, Place, Result, Status
from rundebug.core.redact import Redactor

PLACE = Place(line=1)


def call(tool, output="", **arguments):
    result = Result(PLACE, output, Status.OK)
    return Event(Kind.CALL, PLACE, tool=tool, arguments=arguments, result=result)


def shell(command, output=""):
    return call("terminal", output, command=command)


def read(path):
    return call("read_file", path=path)


def steps_of(*events, folder="/srv/shop", describe=describe, hide=()):
    items = [*events, About(folder=folder)]  # a harness may name its folder last
    redactor = Redactor(hide_patterns=hide)
    runs = redacted_runs(lambda: items, "v1", Keep.EVIDENCE, describe, lambda: redactor)
    return list(next(runs).steps)


@pytest.mark.parametrize(
    ("folder", "event"),
    [
        ("/srv/shop", shell("cd web && sed -i s/a/b/ util.py")),
        ("/srv/shop/", read("/srv/shop/web/util.py")),
        ("/srv/shop", shell("cat ./api/../web//util.py")),
        ("/srv/shop", shell("(cd api && make); cd web; cat util.py")),
        ("/srv/shop", shell("pushd api; popd; pushd web; cat util.py")),
        ("/srv/shop", shell("cd web; cd /tmp; cd -; cat util.py")),
        ("/srv/shop", shell("git -C web add util.py")),
        ("/srv/shop", shell("git -C api log > web/util.py")),
        ("/srv/shop", shell("bash -lc 'cd /srv/shop/api && cat ../web/util.py'")),
        ("/srv/shop", shell('cd api; cd "$(git rev-parse --show-toplevel)"; cat web/util.py')),
        ("/home/runner/shop", shell("cat ~/shop/web/util.py")),
        ("C:\\shop", read("c:\\shop\\web\\util.py")),
        ("c:/shop", shell("Get-Content .\\web\\util.py")),
        ("C:\\shop", shell("cd /c/shop/web && cat util.py")),
    ],
)
def test_one_file_has_one_name_and_one_number(folder, event):
    first, second = steps_of(event, shell("git add web/util.py"), folder=folder)
    assert first.paths == second.paths == ("web/util.py",)
    assert first.facts.files == second.facts.files


def test_a_call_can_have_its_own_folder():
    def in_web(tool, arguments):
        return replace(describe(tool, arguments), folder="/srv/shop/web")

    (step,) = steps_of(shell("cat util.py ../api/util.py"), describe=in_web)
    assert step.paths == ("web/util.py", "api/util.py")


@pytest.mark.parametrize("folder", ["/srv/shop", None])
def test_files_with_one_base_name_stay_apart(folder):
    events = [read("/srv/shop/web/util.py"), shell("cat web/util.py"), shell("cat util.py")]
    events += [shell("cd api && cat util.py"), shell("cd $OUT && cat util.py")]
    steps = steps_of(*events, read("/srv/shop/util.py"), folder=folder)
    assert [step.facts.files[0] for step in steps] == [1, 1, 2, 3, 4, 2]
    assert len({step.paths for step in steps}) == 4


@pytest.mark.parametrize(
    ("folder", "path", "name"),
    [
        ("/srv/shop", "../shop2/a.py", "/srv/shop2/a.py"),
        ("/etc", "hosts", "/etc/hosts"),
        ("/srv/shop", "https://example.com/a/../b", "https://example.com/a/../b"),
    ],
)
def test_what_is_outside_a_project_has_its_full_name(folder, path, name):
    assert steps_of(read(path), folder=folder)[0].paths == (name,)


def test_git_status_lists_files_from_where_it_runs():
    seen, status = steps_of(read("web/a.py"), shell("cd web && git status -s", " M a.py"))
    assert status.facts.uncommitted == seen.facts.files


def test_the_recorded_path_is_kept_for_json():
    (step,) = steps_of(read("/srv/shop/a.py"))
    assert (step.paths, step.recorded_paths) == (("a.py",), ("/srv/shop/a.py",))


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("git diff HEAD origin/main v1.2.3 main...fix/a.py b.py", ["b.py"]),
        ("git log -S a.py HEAD~2 -- web Makefile", ["web", "Makefile"]),
        ("git push origin HEAD:refs/heads/next.js", []),
        ("git remote add origin git@example.com:a/b.js", []),
        ("git commit -m README.md", []),
        ("git add Makefile 'app/[id]/my page.tsx'", ["Makefile", "app/[id]/my page.tsx"]),
        ("gh repo view vercel/next.js", []),
        ("npm install chart.js; pip install -r requirements.txt", ["requirements.txt"]),
        ("which pytest; pip show requests; docker logs web", []),
        ("rg -t py -g a.py -e main src", ["src"]),
        ("grep -A 3 --include a.py main src/*.py lib", ["lib"]),
        ("jq --arg a b .name package.json", ["package.json"]),
        ("find src lib -name a.py", ["src", "lib"]),
        ("curl -o a.json example.com/b.json", ["a.json"]),
        ("sed -i s/a/b/ src/*.py", []),
    ],
)
def test_only_files_are_listed(line, files):
    assert list(steps_of(shell(line))[0].paths) == files


def test_an_edit_by_a_glob_still_counts_as_a_change():
    assert steps_of(shell("sed -i s/a/b/ src/*.py"))[0].facts.changes


@pytest.mark.parametrize("line", ["cd web && cat {}.txt", "cd {} && cat a.txt"])
def test_a_secret_that_only_the_whole_command_shows_is_in_no_name(line):
    word = f"x{secrets.token_hex(3)}"
    (step,) = steps_of(shell(line.format(word)), hide=[rf"(?:cat|cd) {word}"])
    assert step.paths
    assert word not in repr(step)


def test_looks_at_things_that_are_no_files_are_still_told_apart():
    first, second = steps_of(shell("npm view left"), shell("npm view right"))
    assert first.paths == second.paths == ()
    assert first.facts.names != second.facts.names
