"""The title, models, version and branches of a session, in `list` and its filters."""

import json

import pytest

from support.homes import claude_turn
from support.runs import prompt, reply, write_trace


@pytest.fixture
def imported(cli, tmp_path):
    def imported(name, *changes, keep="excerpts"):
        records = [
            record | {"uuid": f"{record['uuid']}-{at}"} | change
            for at, change in enumerate(changes)
            for record in claude_turn("/home/marguerite/shop", name)
        ]
        path = tmp_path / f"{name}.jsonl"
        path.write_text("\n".join(map(json.dumps, records)))
        return json.loads(cli("import", str(path), "--keep", keep, "--json").stdout)["run_id"]

    return imported


@pytest.mark.parametrize(
    "asked",
    [
        "Add VAT to\nthe invoices",
        "Implement this plan:\n\n# Add VAT to the invoices\n\n## Context",
        "<task>\n <from_id>01-ab</from_id>\n <input>Add VAT to the invoices</input></task>",
    ],
)
def test_the_first_real_request_stands_in_for_a_title(cli, tmp_path, asked):
    typed = ["hi", "/model sonnet", asked, "Now the totals, please"]
    turns = [each for text in typed for each in (prompt(text), reply())]
    cli("import", write_trace(tmp_path / "run.jsonl", *turns), "--keep", "excerpts")
    assert listed(cli)[0]["title"] == "Add VAT to the invoices"


def listed(cli, *words):
    return list(map(json.loads, cli("list", "--json", *words).stdout.splitlines()))


def on(*branches):
    return [{"gitBranch": branch} for branch in branches]


def test_a_session_is_found_by_any_branch_that_it_was_on(cli, imported):
    run_id = imported("one", *on("vat", "main", "vat", "HEAD"))
    imported("two", *on("vat-2"))
    [row] = listed(cli, "--branch", "vat")
    assert (row["run_id"], row["branch"], row["branches"]) == (run_id, "vat", ["main", "vat"])
    assert listed(cli, "--branch", "main") == [row]


def test_a_branch_is_found_though_the_account_in_it_is_hidden(cli, imported):
    imported("one", *on("marguerite/vat"))
    [row] = listed(cli, "--branch", "marguerite/vat")
    assert "marguerite" not in row["branch"]
    assert not listed(cli, "--branch", "marguerite/tax")


def test_metadata_keeps_no_branch(cli, imported):
    imported("one", *on("vat"), keep="metadata")
    assert listed(cli)[0]["branch"] is None


def test_a_version_is_matched_by_whole_numbers(cli, imported):
    imported("one", {"version": "2.1.17"})
    imported("two", {"version": "2.10.0"})
    assert [row["version"] for row in listed(cli, "--version", "2.1")] == ["2.1.17"]
