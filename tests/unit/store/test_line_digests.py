"""The digests of the lines that edits changed, as a store keeps them."""

import json
import secrets

import pytest

from rundebug.core.normalize import line_hash, lines_of
from rundebug.core.store.lines import line_digester
from rundebug.workbench import Workbench
from support import homes
from support.harnesses import claude_line, codex_event, codex_item, returns, says, user, uses
from support.runs import call, prompt, write_trace
from support.stored import changes_of

CODE = "rates = load('rates.csv')\n\ntotal = add_vat(net)\n"
LINE = "total = add_vat(net)"


def write(content, path="app.py"):
    return call("Write", {"file_path": path, "content": content})


def imported(workbench, tmp_path, *events, keep="evidence"):
    (run,) = workbench.import_file(write_trace(tmp_path / "run.jsonl", *events), keep=keep)
    return workbench.load(run)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


@pytest.fixture
def session(home, project):
    """Claude Code replaces a part of a line that the run has not shown."""

    def write(turns=0, result_first=False):
        path = f"{project}/app.py"
        hunk = {"lines": [" start()", "-total = add_vat(gross)", f"+{LINE}"]}
        patch = {"filePath": path, "structuredPatch": [hunk]}
        records = [
            claude_line(user("Fix the total.")),
            claude_line(uses("Edit", file_path=path, old_string="gross", new_string="net")),
            claude_line(returns("Updated."), toolUseResult=patch),
            *(claude_line(says(f"Done {n}.", id=f"m{n}")) for n in range(turns + 1)),
        ]
        records[1:3] = records[2:0:-1] if result_first else records[1:3]
        for second, record in enumerate(records):
            record |= {"sessionId": "a", "cwd": str(project), "timestamp": homes.iso(second)}
        return homes.write(homes.claude_path(home, project, "a"), records, turns)

    return write


def test_each_line_is_found_with_its_step_file_and_place(workbench, tmp_path):
    run = imported(workbench, tmp_path, prompt(), write(CODE), write("pay()\n"))
    assert changes_of(workbench.store, LINE) == [
        (run.step_keys[1], "app.py", True, 1),
        (run.step_keys[2], "app.py", False, 1),
    ]


def test_a_formatter_does_not_change_a_digest(workbench, tmp_path):
    imported(workbench, tmp_path, write("\trates = load('a.csv', [1,2,]);\r\n"))
    assert changes_of(workbench.store, '    rates=load("a.csv", [1, 2]),')
    assert not changes_of(workbench.store, "rates = load('b.csv', [1, 2])")


def test_two_stores_have_other_digests_and_the_same_run(workbench, tmp_path):
    stores = workbench, Workbench(tmp_path / "other")
    assert len({imported(each, tmp_path, write(CODE)).digest for each in stores}) == 1
    digests = set()
    for each in stores:
        with each.store.database.reading() as db:
            digests.add(line_digester(db)(line_hash(*lines_of(LINE))))
    assert len(digests) == 2


def test_no_line_is_kept_in_which_anything_was_hidden(cli, workbench, tmp_path):
    later = secrets.token_hex(10)
    hidden = [f"connect('{later}')", "owner = 'kim@shop-mail.de'", "plan = 'Bluebird'"]
    cli("config", "add", "redact.hide_literals", "bluebird")
    labels = prompt(f"Use DB_PASSWORD={later} there.")
    run = imported(workbench, tmp_path, write("\n".join([*hidden, LINE])), write("pay()"), labels)
    assert not any(changes_of(workbench.store, line) for line in hidden)
    assert changes_of(workbench.store, LINE)[0] == (run.step_keys[0], "app.py", True, 3)
    assert not run.header.redactions


def test_none_is_kept_at_metadata_or_after_a_delete(workbench, tmp_path):
    imported(workbench, tmp_path, write(CODE), keep="metadata")
    assert not changes_of(workbench.store, LINE)
    workbench.store.delete([imported(workbench, tmp_path, write(CODE)).id])
    with workbench.store.database.reading() as db:
        assert not db.execute("select * from changed_lines").fetchall()


def test_a_scan_keeps_the_lines_of_the_harness_patch_once_until_it_is_lowered(
    cli, session, workbench
):
    for turns in (0, 1):
        session(turns)
        cli("scan")
        run = workbench.load("last")
        assert changes_of(workbench.store, LINE) == [(run.step_keys[1], "app.py", True, 0)]
    assert changes_of(workbench.store, "total = add_vat(gross)")
    cli("config", "set", "scan.keep", "metadata")
    cli("scan")
    assert not changes_of(workbench.store, LINE)


def test_a_result_that_is_written_before_its_call_still_counts(cli, session, workbench):
    cli("import", session(result_first=True))
    assert [step.status for step in workbench.load("last").steps] == [None, "ok", None]
    assert changes_of(workbench.store, LINE)


def test_a_codex_patch_that_names_a_file_twice_keeps_both_parts(home, project, cli, workbench):
    parts = "".join(f"*** Update File: app.py\n@@\n+{line}\n" for line in (LINE, "pay_invoice()"))
    call = {
        "call_id": "c",
        "name": "apply_patch",
        "input": f"*** Begin Patch\n{parts}*** End Patch",
    }
    last = {"app.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n+pay_invoice()\n"}}
    ended = {"call_id": "c", "success": True, "stdout": "M app.py\nM app.py", "changes": last}
    records = [
        homes.codex_header(project, 0),
        codex_item("custom_tool_call", **call),
        codex_event("patch_apply_end", **ended),
        codex_item("custom_tool_call_output", call_id="c", output="Success."),
    ]
    cli("import", homes.write(home / "rollout.jsonl", records))
    assert changes_of(workbench.store, LINE)
    assert changes_of(workbench.store, "pay_invoice()")


def test_a_codex_script_gets_the_lines_of_all_its_patches(home, project, cli, workbench):
    patch = "*** Begin Patch\n*** Add File: a.py\n+load_rates()\n*** End Patch"
    script = f"await tools.apply_patch({json.dumps(patch)}); await tools.apply_patch(second);"
    changes = {f"{project}/app.py": {"type": "update", "unified_diff": f"@@ -1 +1 @@\n+{LINE}\n"}}
    payloads = [
        ("response_item", "custom_tool_call", {"call_id": "c", "name": "exec", "input": script}),
        (
            "event_msg",
            "patch_apply_end",
            {"call_id": "exec-1", "success": True, "changes": changes},
        ),
        ("response_item", "custom_tool_call_output", {"call_id": "c", "output": "Done"}),
    ]
    records = [
        {"timestamp": homes.iso(1), "type": outer, "payload": {"type": inner, **fields}}
        for outer, inner, fields in payloads
    ]
    cli("import", homes.write(home / "rollout.jsonl", [homes.codex_header(project, 0), *records]))
    assert [each[1] for each in changes_of(workbench.store, LINE)] == ["app.py"]
    assert [each[1] for each in changes_of(workbench.store, "load_rates()")] == ["a.py"]
