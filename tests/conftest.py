import os
import time

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")

HOME_VARIABLES = (
    *("XDG_", "HERMES_", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_"),
    *("COPILOT_", "PI_CODING_", "CURSOR_", "CLINE_", "FACTORY_", "QWEN_"),
)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, pytestconfig):
    """Every test gets a throw-away home and store."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(HOME_VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RUNDEBUG_HOME", str(home / "rundebug"))
    # Tests share the scanner's compiled rules, which take seconds to build and hold no trace text.
    monkeypatch.setenv("XDG_CACHE_HOME", str(pytestconfig.cache.mkdir("user-cache")))
    return home


@pytest.fixture(autouse=True)
def time_zone():
    """Sets the local time zone, which is UTC until a test calls this."""
    with pytest.MonkeyPatch.context() as patch:

        def use(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        use("UTC")
        yield use
    time.tzset()


@pytest.fixture
def workbench():
    from rundebug.workbench import Workbench

    return Workbench()


@pytest.fixture
def cli():
    """Runs the command line in this process: `cli("explain", path).stdout`."""
    from click.testing import CliRunner

    from rundebug.cli import main
    from rundebug.cli.exits import BUG

    def run(*words, input=None):
        result = CliRunner().invoke(main, list(map(str, words)), input=input)
        assert result.exit_code != BUG, result.stderr
        return result

    return run
