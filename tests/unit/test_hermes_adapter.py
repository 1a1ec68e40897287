import re
import shlex
import shutil
import tomllib
from unittest.mock import Mock

import pytest

import rundebug
from rundebug import hermes_adapter as host
from rundebug.core import settings
from rundebug.hermes_adapter.surfaces import USAGE, slash
from rundebug.lanes.capture import HOOKS
from support import HERMES, ROOT
from support.host import needs_hermes

pytestmark = needs_hermes


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    shutil.copy(HERMES / "false_success.jsonl", tmp_path / "my run.jsonl")
    monkeypatch.setenv("TERMINAL_CWD", str(tmp_path))


def registered():
    ctx = Mock()
    rundebug.register(ctx)
    return ctx


def test_the_store_is_in_the_active_profile_unless_the_owner_moves_it(home, monkeypatch):
    assert host.store_home() == home / "rundebug"
    monkeypatch.delenv("RUNDEBUG_HOME")
    monkeypatch.setenv("HERMES_HOME", str(home / "work"))
    assert host.store_home() == home / "work" / "plugin-data" / "agent-run-debugger"


def test_hooks_are_registered_only_while_the_lane_is_on(workbench):
    from hermes_cli.plugins import VALID_HOOKS

    assert not registered().register_hook.called
    settings.save(workbench.home, settings.Settings(lanes=settings.Lanes(capture=True)))
    hooks = {call.args[0] for call in registered().register_hook.call_args_list}
    assert hooks == set(HOOKS) <= VALID_HOOKS
    (workbench.home / settings.FILE_NAME).write_text("[damaged")
    assert not registered().register_hook.called


@pytest.mark.parametrize(
    ("needed", "met"),
    [
        ("click>=8", True),
        ("click>=999", False),
        ("no-such-library", False),
        ("no-such-library; python_version < '3'", True),
        ("no-such-library; python_version >= '3'", False),
    ],
)
def test_a_clone_asks_for_libraries_that_are_absent_or_too_old(tmp_path, monkeypatch, needed, met):
    (tmp_path / "pyproject.toml").write_text(f'[project]\ndependencies = ["{needed}"]')
    monkeypatch.setattr(host, "ROOT", tmp_path)
    advice = host.missing_libraries()
    assert advice is None if met else needed in shlex.split(advice.splitlines()[-1])


def test_a_hermes_with_a_package_manager_is_told_to_use_it(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[project]\ndependencies = ["no-such-library"]')
    (tmp_path / "pm").mkdir()
    monkeypatch.setattr(host, "ROOT", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert host.missing_libraries().endswith("\nhermes pm install")


def test_hooks_that_lack_their_libraries_say_so(workbench, monkeypatch, caplog):
    settings.save(workbench.home, settings.Settings(lanes=settings.Lanes(capture=True)))
    monkeypatch.setattr(host, "missing_libraries", lambda: "Install them.")
    assert not registered().register_hook.called
    assert "are off: Install them." in caplog.text


def test_nothing_that_hermes_locks_with_its_own_pins_is_for_development():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = declared["project"]["optional-dependencies"]
    assert "dependency-groups" not in declared
    assert not re.search("hermes|pytest|ruff", str(extras))


def test_the_manifest_agrees_with_the_package():
    import yaml

    manifest = yaml.safe_load((ROOT / "plugin.yaml").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tools = [call.kwargs["name"] for call in registered().register_tool.call_args_list]
    assert (manifest["name"], manifest["version"]) == (project["name"], rundebug.__version__)
    assert manifest["provides_tools"] == tools


def test_the_slash_command_takes_the_words_of_the_command_line():
    assert "Imported run" in slash("import --file 'my run.jsonl' --format=hermes")
    assert "FAILED" in slash("explain last --wrong")
    assert "pytest" in slash("timeline --run last --only check")
    assert "pytest" not in slash("replay --file 'my run.jsonl' --from 1 --to 2")
    assert "1 run" in slash("list")


@pytest.mark.parametrize(
    "typed",
    [
        *("", "help", "explain 'open", "explain a b", "timeline last --step", "status --page x"),
        *("export last --out x.md", "delete last", "config set keep full", "replay last --out x"),
        *("audit", "blame a.py:1", "search vat"),
    ],
)
def test_anything_else_gets_the_usage(typed):
    assert USAGE.replace("`", "") in slash(typed).replace("`", "")


def test_the_slash_command_has_no_live_read(workbench):
    settings.save(workbench.home, settings.Settings(lanes=settings.Lanes(live_read=True)))
    assert "not known who is asking" in slash("explain --session current")
