"""The example adapter, built, installed and run."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import HERMES, ROOT

EXAMPLE = ROOT / "examples" / "adapter"


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """A folder in which the example is installed, beside an adapter that fails to load."""
    project = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("example") / "project")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=project, check=True, capture_output=True)
    target = tmp_path_factory.mktemp("target")
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    broken = target / "broken-1.0.dist-info"
    broken.mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (broken / "entry_points.txt").write_text("[rundebug.adapters]\nbroken = gone\nhermes = gone\n")
    return target


@pytest.fixture
def installed(target, monkeypatch):
    monkeypatch.syspath_prepend(target)


def test_without_the_adapter_the_format_is_refused(cli):
    assert cli("explain", EXAMPLE / "run.jsonl").exit_code == 2


def test_the_rules_work_on_an_installed_format(cli, installed):
    diagnosis = json.loads(cli("explain", "--json", EXAMPLE / "run.jsonl").stdout)

    assert (diagnosis["format"], diagnosis["verdict"]) == ("steplog", "failed")
    assert diagnosis["totals"]["input_tokens"] == 2000


def test_a_broken_adapter_cannot_replace_or_break_a_built_in(workbench, installed):
    assert workbench.import_file(HERMES / "ok_tdd.jsonl", format="hermes")[0].format == "hermes"


def test_a_broken_adapter_is_named_when_it_is_asked_for(cli, installed):
    done = cli("import", "--format", "broken", EXAMPLE / "run.jsonl")

    assert done.exit_code == 2
    assert "the adapter broken does not load (ModuleNotFoundError)" in done.stderr
