"""The pages of `open`, without a server."""

import re
import secrets
from base64 import b64encode

import pytest

from rundebug.lanes.web import pages
from rundebug.lanes.web.dialogue import markdown
from support import HERMES
from support.histories import agent, needs_bundler, person, rows, store, task
from support.repositories import Repo, passing
from support.served import HOSTILE, reader, went_wrong

VAT = "def with_vat(amount):\n    return amount\n"
RATES = "RATE = 0.21\n"
STUB = "LOW = 0  # TODO: look up the low rate\n"
RISK = "A to-do or a stub was left in the code"


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.fixture
def repo(home, tmp_path, monkeypatch):
    repo = Repo(home, tmp_path / "shop")
    repo.commit({"src/vat.py": VAT, "src/rates.py": RATES, ".gitignore": "ignored.txt\n"})
    repo.switch("vat", "-c")
    monkeypatch.chdir(repo.root)
    return repo


@pytest.fixture
def stubbed(repo, cli):
    """The id of a session that changed the code in step 2, and left a stub in step 3."""
    change = repo.edit("src/vat.py", "    return amount\n", "    return amount * (1 + RATE)\n")
    repo.task(change, repo.edit("src/rates.py", RATES, STUB + RATES), passing())
    return rows(cli("scan", "--json"))[0]["found"][0]["run_id"]


def listed(page):
    return [link.removeprefix("session?id=") for link in page.links('class="title"')]


def test_an_empty_store_says_how_to_begin_and_is_not_created(read, workbench):
    assert "No session is stored yet" in read().text
    assert [read(name).status for name in ("sessions", "lessons", "files")] == [200] * 3
    assert not workbench.store.path.exists()


def test_a_project_without_sessions_does_not_call_the_store_empty(repo, tmp_path, cli):
    store(tmp_path, task(), project="/srv/other")
    cli("config", "add", "redact.hide_literals", "shop")
    read = reader(repo.root)
    texts = [read(link).text for link in read().links("./?project=")]
    assert sum("No session of this project is stored" in text for text in texts) == 1
    assert "shop" not in read().text


def test_every_link_leads_to_a_page_and_a_place_that_exist(repo, stubbed, cli):
    repo.commit({"logo.png": "\0", "gone.txt": "a\n"})
    (repo.root / "gone.txt").unlink()
    repo.save("in\u202evisible.txt", "a\n")
    cli("config", "add", "redact.hide_literals", "rates")
    for parts in (went_wrong(), *(needs_bundler() for _ in range(3))):
        repo.session(*parts)
    cli("scan")
    read, seen, waiting = reader(repo.root), {}, ["./"]
    while waiting:
        address, _, place = waiting.pop().partition("#")
        if address not in seen:
            page = seen[address] = read(address)
            assert page.status == 200, address
            if "&sort=" not in address or "sessions" not in address:  # orders multiply filters
                waiting += (address + link if link[0] == "#" else link for link in page.links())
        assert not place or f'id="{place}"' in seen[address].html, (address, place)
    names = {address.partition("?")[0] for address in seen}
    assert names == {"./", "sessions", "session", "lessons", "audit", "files", "file"}


def test_each_count_and_bar_of_the_overview_lists_the_sessions_that_it_counts(read, tmp_path):
    quiet, wrong, later = store(tmp_path, task(passing()), went_wrong(), task(passing()))
    overview = read()
    assert "3 sessions, with 4 turns 1 turn went wrong" in overview.text
    assert listed(read(overview.links('class="card bad"')[0])) == [wrong]
    bars = [listed(read(link)) for link in overview.links("since=")]
    assert bars == [[wrong], [quiet], [wrong], [later]]  # one of incidents, and three of cost
    assert overview.links('class="tag failed"') == [f"session?id={wrong}#step-3"]


def test_the_lessons_are_those_of_the_command_each_with_its_steps(read, tmp_path, cli):
    store(tmp_path, *(needs_bundler() for _ in range(3)))
    [lesson] = rows(cli("lessons", "--json"))
    cited = {f"session?id={each['run_id']}#step-{each['step']}" for each in lesson["evidence"]}
    for page in (read(), read("lessons")):
        assert lesson["text"] in page.text
        assert cited <= set(page.links())


def test_the_overview_of_a_long_history_says_where_its_lessons_end(read, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_FOR_LESSONS", 2)
    store(tmp_path, *(needs_bundler() for _ in range(3)))
    assert "From the latest 2 sessions" in read().text
    assert "bundle exec" in read("lessons").text


def test_sessions_are_sorted_filtered_and_paged(read, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 2)
    first, wrong, last = store(tmp_path, task(passing()), went_wrong(), task(passing()))
    page = read("sessions")
    assert listed(page) == [last, wrong]
    following = read(page.links('rel="next"')[0])
    assert (listed(following), following.links('rel="next"')) == ([first], [])
    assert listed(read("sessions?sort=when&reverse=1")) == [first, wrong]
    assert listed(read("sessions?sort=turns"))[0] == wrong
    assert listed(read("sessions?show=not_working")) == [wrong]
    assert listed(read("sessions?show=overreach")) == listed(read("sessions?harness=codex")) == []
    assert listed(read("sessions?since=0001-01-01&until=9999-12-31")) == [last, wrong]


def test_a_search_has_the_order_of_the_command_and_snippets_that_lead_to_steps(read, tmp_path, cli):
    mention = [person("Tidy up."), agent("I left the rate limit alone.")]
    asked, mentioned, _ = store(tmp_path, went_wrong("Fix the rate limit."), mention, task())
    page = read("sessions?q=rate+limit")
    assert listed(page) == [each["run_id"] for each in rows(cli("search", "rate limit", "--json"))]
    assert set(listed(page)) == {asked, mentioned}
    assert f"session?id={mentioned}#step-2" in page.links('class="match"')
    assert "<mark>rate</mark> <mark>limit</mark>" in page.html
    assert listed(read("sessions?q=rate+limit&sort=turns")) == [asked, mentioned]


def test_a_session_that_was_imported_twice_is_listed_once(read, tmp_path, workbench):
    store(tmp_path, went_wrong())
    workbench.import_file(next(tmp_path.glob("*.jsonl")), keep="full")
    assert len(workbench.store.ids()) == 2
    assert len(listed(read("sessions"))) == len(listed(read("sessions?q=rounding"))) == 1


def test_the_project_where_it_starts_comes_first_and_a_menu_has_the_rest(repo, stubbed, tmp_path):
    [other] = store(tmp_path, task(), project="/srv/other")
    read = reader(repo.root)
    page = read("sessions")
    assert listed(page) == [stubbed]
    menu = dict(re.findall(r'<a href="(sessions[^"]*)"[^>]*><bdi>(.*?)</bdi>', page.html))
    found = {name: set(listed(read(link))) for link, name in menu.items()}
    assert found == {"All projects": {stubbed, other}, "other": {other}, "shop": {stubbed}}


def test_the_pages_follow_an_import_a_hide_rule_and_a_delete(read, tmp_path, cli):
    assert listed(read()) == []
    [run_id] = store(tmp_path, went_wrong("Fix the Zanzibar totals."))
    addresses = ("", "sessions", f"session?id={run_id}")
    assert all("Zanzibar" in read(each).html for each in addresses)
    cli("config", "add", "redact.hide_literals", "Zanzibar")
    assert not any("Zanzibar" in read(each).html for each in addresses)
    cli("delete", run_id)
    assert listed(read()) == []
    assert "was deleted" in read(addresses[2]).text


def test_a_session_is_the_report_with_its_dialogue(read, tmp_path, cli):
    [run_id] = store(tmp_path, went_wrong())
    page = read(f"session?id={run_id}")
    exported = cli("export", run_id, "--as", "html", "--out", "-").stdout
    assert set(re.findall(' id="([^"]*)"', exported)) <= set(re.findall(' id="([^"]*)"', page.html))
    assert "is <strong>fixed</strong> in <code>tax.py</code>" in page.html
    assert "<form" not in exported


def test_a_run_without_messages_says_how_to_keep_them(read, workbench):
    workbench.import_file(HERMES / "false_success.jsonl")
    assert "The messages were not kept" in read("session?id=last").text


def test_markdown_makes_no_link_image_or_markup_of_its_own():
    table = "| a |\n|--:|\n| 1 |"
    drawn = markdown(f"# Title\n\n{HOSTILE} __init__.py &#x202e; [a][b]\n\n[b]: /c\n\n{table}")
    assert " ".join(re.findall(r"<(\w[^>]*)>", drawn)) == "h4 p p table thead tr th tbody tr td"
    assert "__init__.py &amp;#x202e;" in drawn


def test_an_incident_is_dismissed_and_restored(read, tmp_path, cli):
    [run_id] = store(tmp_path, went_wrong())
    assert listed(read("sessions?show=incidents")) == [run_id]
    [form] = read(f"session?id={run_id}").forms
    assert read(form).status == 404  # a link or a reload changes nothing
    page = read(read(form, "POST").headers["Location"])
    assert "You dismissed the incident in turn 1" in page.text
    assert rows(cli("explain", run_id, "--json"))[0]["incidents"] == []
    assert listed(read("sessions?show=incidents")) == []
    assert read(*page.forms, "POST").status == 303
    assert listed(read("sessions?show=incidents")) == [run_id]


def test_the_alarm_of_a_run_of_one_turn_is_dismissed(read, workbench):
    workbench.import_file(HERMES / "false_success.jsonl")
    assert workbench.explain("last").verdict == "failed"
    read(read("session?id=last").forms[0], "POST")
    assert workbench.explain("last").verdict == "no_findings"


def test_a_dismissed_risk_leaves_the_audit_until_it_is_restored(repo, stubbed):
    read = reader(repo.root)
    assert RISK in read().text
    [form] = read(f"session?id={stubbed}").forms
    page = read(read(form, "POST").headers["Location"])
    assert RISK not in read().text + read("audit").text
    read(*page.forms, "POST")
    assert RISK in read("audit").text
    assert listed(read("audit")) == [stubbed]


def test_the_audit_comes_first_and_follows_the_working_tree(repo, stubbed):
    read = reader(repo.root)
    assert read().text.index(RISK) < read().text.index("Add VAT to the invoices")
    repo.save("src/rates.py", RATES)
    assert RISK not in read().text


def test_a_diff_and_a_file_have_the_turn_check_and_risk_beside_each_range(repo, stubbed):
    read, step = reader(repo.root), f"session?id={stubbed}#step-"
    diff = read("audit?path=src/vat.py")
    lines = re.findall(r'<div class="(added|removed|kept)".*?<code>(.*?)</code>', diff.html)
    assert lines == [
        ("kept", "def with_vat(amount):"),
        ("removed", "    return amount"),
        ("added", "    return amount * (1 + RATE)"),
    ]
    assert (diff.links("step 2"), diff.links("tag passed")) == ([f"{step}2"], [f"{step}4"])
    assert diff.links("is-risk") == []
    for page in (read("audit?path=src/rates.py"), read("file?path=src/rates.py")):
        assert page.links("is-risk") == [f"{step}3"]
    assert "History of line 2 The latest first. Turn 1" in read("file?path=src/vat.py&line=2").text
    assert listed(read(read("file?path=src/vat.py").links("touching")[0])) == [stubbed]


def test_a_risk_of_the_audit_stands_only_beside_its_own_lines(repo, cli):
    repo.task(repo.write("src/low.py", f"import rates\n{STUB}HIGH = rates.RATE\n"), passing())
    cli("scan")
    ranges = reader(repo.root)("audit").html.split('<div class="range')[1:]
    assert [(RISK in each, "TODO" in each) for each in ranges] == [(0, 0), (1, 1), (0, 0)]


def test_a_file_whose_name_is_hidden_keeps_its_risk_and_its_page(repo, stubbed, cli):
    cli("config", "add", "redact.hide_literals", "rates")
    read = reader(repo.root)
    audit = read("audit")
    assert RISK in audit.html.split('<div class="range')[1].split("</details>")[0]
    address = audit.links("file?path=")[0]
    assert "look up the low rate" in read(address).text
    (repo.root / "src/rates.py").unlink()
    assert "There is no file src/[REDACTED" in read(address).text


def test_a_new_function_does_not_take_the_brace_of_the_one_before(repo):
    old = "func a() {\n\tone()\n}\n"
    repo.commit({"a.go": f"// old\n{old}"})
    repo.save("a.go", f"// new\n{old}\nfunc b() {{\n\ttwo()\n}}\n")
    added = re.findall(r'"added" id="L(\d+)"', reader(repo.root)("audit?base=HEAD&path=a.go").html)
    assert added == ["1", "5", "6", "7", "8"]


def test_only_tracked_or_new_files_are_served_and_no_link_is_followed(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (outside := tmp_path / "outside" / "notes.txt").write_text("kept out\n")
    repo.save("ignored.txt", "kept out\n")
    (repo.root / "tracked-link").symlink_to(outside)
    repo.commit({"swapped.txt": "a\n", "folder/notes.txt": "b\n"})
    (repo.root / "swapped.txt").unlink()
    (repo.root / "folder").rename(tmp_path / "moved")
    for name, target in {"swapped.txt": outside, "link": outside, "folder": outside.parent}.items():
        (repo.root / name).symlink_to(target)
    repo.save("new.txt", "just added\n")
    read = reader(repo.root)
    assert "just added" in read("file?path=new.txt").text
    links = ["tracked-link", "swapped.txt", "link", "folder/notes.txt"]
    for path in [*links, "ignored.txt", ".git/config", "../outside/notes.txt", outside, "src"]:
        assert read(f"file?path={path}").status == 404, path
        assert "kept out" not in read(f"audit?path={path}").html + read("audit").html


def test_without_git_no_file_is_served(read, tmp_path):
    (tmp_path / "notes.txt").write_text("kept out\n")
    assert read("file?path=notes.txt").status == 404
    assert "audit needs a git repository" in read("audit").text


def test_a_files_text_is_redacted_in_full_keeps_its_lines_and_is_not_stored(repo, workbench):
    password, old, token = (secrets.token_hex(size) for size in (7, 8, 18))
    key = [b64encode(secrets.token_bytes(48)).decode() for _ in range(5)]
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    repo.commit({"settings.py": f'API_SECRET = "{old}"\n'})
    repo.save("settings.py", f'connect("db", "{password}")\n')
    repo.save(".env", f"DB_PASSWORD={password}\nGITHUB=ghp_{token}\n")
    repo.save("deploy.pem", "\n".join([begin, *key, end, "the eighth line\n"]))
    repo.save(f"ghp_{token}.txt", "named so\n")
    read = reader(repo.root)
    files = [read(f"file?path={path}") for path in ("settings.py", ".env", "deploy.pem")]
    for page in (*files, read("audit?base=HEAD"), read("files")):
        assert "[REDACTED" in page.text
        assert not [each for each in (password, old, token, *key) if each in page.html]
    assert "8the eighth line" in files[2].text
    assert not workbench.store.path.exists()


def test_a_value_in_an_env_file_is_hidden_whatever_its_name(repo):
    value = f"q7{secrets.token_hex(4)}"
    repo.save(".env", f'SHOP="{value}"\nMODE=production\nURL=http://localhost:8080\n')
    text = reader(repo.root)("file?path=.env").text
    assert [each in text for each in (value, "production", "localhost:8080")] == [False, True, True]


@pytest.mark.parametrize("env", [".env", "src/.env.local"])
def test_a_secret_of_an_ignored_env_file_is_hidden_in_the_code(repo, env):
    password = f"Q{secrets.token_hex(7)}"
    repo.commit({".gitignore": ".env*\n"})
    repo.save(env, f"DB_PASSWORD={password}\n")
    repo.save("src/vat.py", f'print("{password}")\n')
    read = reader(repo.root)
    for page in (read("file?path=src/vat.py"), read("audit")):
        assert 'print("[REDACTED' in page.text
    assert read(f"file?path={env}").status == 404


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("nowhere", 404, "no such page"),
        ("session", 404, "No stored run"),
        ("session?id=0123abcd", 404, "No stored run has the id 0123abcd"),
        ("sessions?page=-1", 400, "cannot be read"),
        ("sessions?since=soon", 400, "cannot be read"),
        ("sessions?sort=name", 400, "no such order"),
        ("audit?base=a%00b", 400, "cannot be read"),
        ("audit?base=--help", 400, "There is no commit --help"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(repo, address, status, said):
    page = reader(repo.root)(address)
    assert (page.status, said in page.text) == (status, True)


def test_a_bug_shows_no_message_since_that_could_quote_a_trace(read, monkeypatch, capsys):
    quoted = secrets.token_hex()

    def fail(*_):
        raise ValueError(quoted)

    monkeypatch.setattr(pages, "periods", fail)
    page = read()
    assert (page.status, "ValueError" in page.text) == (500, True)
    assert quoted not in page.html + capsys.readouterr().err
