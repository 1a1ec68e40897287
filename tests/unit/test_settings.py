import json
import stat

import pytest

from rundebug.core import settings
from rundebug.core.errors import RundebugError
from rundebug.core.redact import providers
from support.runs import prompt, reply, write_trace


def test_by_default_every_lane_is_off_and_nothing_is_written(cli, workbench):
    shown = json.loads(cli("config", "--json").stdout)
    assert shown["keep"] == "evidence"
    assert [on for key, on in shown.items() if key.startswith("lanes.")] == [False] * 6
    assert not workbench.home.exists()


def test_the_command_in_a_lanes_refusal_turns_on_that_lane_alone(cli, workbench):
    with pytest.raises(RundebugError) as refusal:
        settings.require_lane(workbench.settings, "live_read", "hermes run-debug")
    assert cli(*str(refusal.value).partition("hermes run-debug ")[2].split()).exit_code == 0
    settings.require_lane(workbench.settings, "live_read", "rundebug")
    assert workbench.settings == settings.Settings(lanes=settings.Lanes(live_read=True))


def test_the_file_is_private_and_alone(cli, workbench):
    cli("config", "set", "keep", "full")
    [path] = workbench.home.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert workbench.settings.keep == "full"
    cli("config", "unset", "keep")
    assert workbench.settings == settings.Settings()


def test_a_list_is_set_added_to_and_taken_from(cli, workbench):
    key = "redact.hide_patterns"
    for words, expected in [
        (("set", key, "[A-Z]{4}-[0-9]+"), ("[A-Z]{4}-[0-9]+",)),
        (("set", key, '["one", "two"]'), ("one", "two")),
        (("add", key, "--three"), ("one", "two", "--three")),
        (("add", key, "one"), ("one", "two", "--three")),
        (("unset", key, "two"), ("one", "--three")),
        (("set", key, "[]"), ()),
    ]:
        assert cli("config", *words).exit_code == 0
        assert workbench.settings.redact.hide_patterns == expected


def test_a_folder_is_stored_absolute(cli, workbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("config", "add", "allowed_folders", ".")
    assert workbench.settings.allowed_folders == (str(tmp_path.resolve()),)
    cli("config", "unset", "allowed_folders", ".")
    assert workbench.settings.allowed_folders == ()


def test_a_literal_to_hide_is_never_printed(cli, workbench):
    key = "redact.hide_literals"
    results = [
        cli("config", "set", key, "bluebird one"),
        cli("config", "add", key, "-", input="bluebird two\n"),
        cli("config", "add", key, '["bluebird three"'),
        cli("config", "unset", key, "bluebird four"),
        cli("config", "set", "bluebird five", key),
        cli("config"),
        cli("config", "--json"),
        cli("status", "--json"),
    ]
    assert workbench.settings.redact.hide_literals == ("bluebird one", "bluebird two")
    assert [result.exit_code for result in results] == [0, 0, 2, 2, 2, 0, 0, 0]
    assert not any("bluebird" in result.output for result in results)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("set", "lanes", "true"), "no such setting"),
        (("set", "lanes.capture", "maybe"), "true or false"),
        (("set", "keep", "all"), "metadata, evidence, excerpts, full"),
        (("add", "keep", "full"), "not a list"),
        (("set", "redact.hide_patterns", "(unclosed"), "pattern"),
        (("set", "redact.keep_literals", ""), "cannot be empty"),
        (("set", "redact.keep_literals", "\udcff"), "valid text"),
        (("set", "allowed_folders", "/no/such/folder"), "folders that exist"),
        (("set", "model.base_url", "localhost:8080"), "http or https"),
        (("set", "model.base_url", "https://me:word@example.com/v1"), "no password"),
        (("set", "model.api_key_env", "some-key-123"), "name of an environment variable"),
    ],
)
def test_a_bad_value_is_refused_in_one_line_and_changes_nothing(cli, workbench, words, cause):
    result = cli("config", *words)
    assert result.exit_code == 2
    [line] = result.stderr.splitlines()
    assert cause in line
    assert not workbench.home.exists()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"redact": {"hide_literals": ["bluebird"',
        b'{"redact": {"hide_literals": "bluebird"}}',
        b'{"redact": {"hide_literal": ["bluebird"]}}',
        b'{"redact": {"hide_literals": ["bluebird\xff"]}}',
        b'{"keep": "bluebird"}',
        b'{"redact": {"hide_literals": ["bluebird"]}, "redact": {}}',
        b'{"redact": {"hide_literals": ["bluebird"], "hide_literals": []}}',
        b'{"lanes": {"send": "false"}}',
    ],
)
def test_damaged_settings_stop_an_import_and_are_not_overwritten(cli, workbench, tmp_path, content):
    workbench.home.mkdir()
    path = workbench.home / settings.FILE_NAME
    path.write_bytes(content)
    trace = write_trace(tmp_path / "run.jsonl", prompt(), reply())
    for result in (cli("import", trace), cli("config", "set", "keep", "full")):
        assert result.exit_code == 2
        assert "damaged" in result.stderr
        assert "bluebird" not in result.output
    assert list(workbench.home.iterdir()) == [path]
    assert path.read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_with_a_byte_order_mark_are_read(tmp_path, encoding):
    text = '{"redact": {"hide_literals": ["größer"]}}\r\n'
    (tmp_path / settings.FILE_NAME).write_bytes(text.encode(encoding))
    assert settings.load(tmp_path).redact.hide_literals == ("größer",)


def test_turning_capture_on_builds_the_scanner(cli):
    providers._load.cache_clear()
    cli("config", "set", "lanes.capture", "true")
    assert providers._load.cache_info().currsize == 1
