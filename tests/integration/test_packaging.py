"""The main job, installed the ways that the README names and run outside the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from support import HERMES, ROOT

NOT_SHIPPED = ("tests", "docs", "examples", "benchmarks", "plugin")
NOT_SOURCE = (".*", "__pycache__", "*.egg-info", "build", "dist", "out", *NOT_SHIPPED)
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source") / "agent-run-debugger"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*NOT_SOURCE))
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Source"]):
        subprocess.run([*git, *words], check=True)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_package_and_nothing_else(source, wheel):
    listed = subprocess.check_output(["git", "-C", source, "ls-files"], text=True).split()
    wanted = {f"rundebug/{name}" for name in listed if "/" in name or name.endswith(".py")}
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == wanted | {"rundebug/plugin.yaml", "rundebug/py.typed"}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs_once_installed(origin, source, wheel, tmp_path):
    site = tmp_path / "site"
    wanted = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, wanted], check=True)

    def python(*words):
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=env, text=True)

    assert python("-c", "import rundebug; print(rundebug.__file__)").startswith(str(site))
    program = site / "bin" / "rundebug"
    assert python(program, "explain", HERMES / "false_success.jsonl").startswith("FAILED")
    python(program, "export", "last", "--out", "out/")
    python(program, "export", "last", "--out", "out/report.html")
    assert "pytest -q" in python("out/replay.py")


@pytest.mark.parametrize(
    ("extra", "library", "words"),
    [
        ("model", "httpx", ["explain", "--narrate"]),  # which openai 3 no longer brings along
        ("model", "openai", ["explain", "--narrate"]),
        ("send", "httpx", ["export", "--to", "http://127.0.0.1:9"]),
    ],
)
def test_a_missing_extra_prints_the_command_that_installs_it(cli, extra, library, words):
    cli("config", "set", f"lanes.{extra}", "true")
    cli("config", "set", "model.base_url", "http://127.0.0.1:9/v1")
    cli("config", "set", "model.name", "any")
    without = f"import sys; sys.modules[{library!r}] = None; from rundebug.cli import main; main()"
    command = [sys.executable, "-c", without, *words, HERMES / "ok_tdd.jsonl"]
    done = subprocess.run(command, capture_output=True, text=True)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert done.returncode == 2
    assert done.stderr.endswith(f"pip install {shlex.join(extras[extra])}\n")
