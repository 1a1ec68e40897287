"""What only an export hides: whose the run is, and labelled numbers."""

import subprocess
import sys

import pytest

from rundebug.core.redact import Redactor
from rundebug.core.redact.identities import Authors, Hosts, Owners
from rundebug.core.redact.presidio import LABELS, Identifiers, _key, recognizers
from support.runs import shell, write_trace


def redacted(finder, *texts):
    redactor = Redactor(finders=[finder])
    redactor.learn(*texts)
    found = "\n".join(map(redactor.text, texts))
    assert not redactor.failures
    return found


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com/quillfeather/billing/issues/3",
        "origin\tgit@gitlab.com:quillfeather/ledger.git (fetch)",
        "To https://code.intra.example/quillfeather/ledger.git",
        "ok  \tgithub.com/quillfeather/ledger/internal/tax\t0.2s",
        "module github.com/Quillfeather/ledger",
        "gh pr view 3 --repo quillfeather/ledger",
        "gh api repos/quillfeather/ledger/pulls",
        "Opened a pull request in `quillfeather/billing`.",
        "pnpm --filter @quillfeather/web test",
        "Merge pull request #12 from quillfeather/fix-rounding",
        "docker pull ghcr.io/quillfeather/billing:1",
    ],
)
def test_the_owner_is_hidden_wherever_the_handle_shows(text):
    again = "import '@quillfeather/ui'; QuillfeatherClient(QUILLFEATHER_URL) %2Fquillfeather%2F"
    found = redacted(Owners(["billing"]), again, text)
    assert "quillfeather" not in found.lower()
    assert "[REDACTED:owner#1]/ui" in found


@pytest.mark.parametrize(
    "text",
    [
        "go get github.com/stretchr/testify@v1.9.0",
        'import "github.com/spf13/cobra"',
        "see https://github.com/pallets/click/issues/12",
        "npm install @tanstack/query",
        "cd packages/billing && ls services/billing",
        "pnpm --filter @billing/web test",
    ],
)
def test_dependencies_and_paths_stay(text):
    assert redacted(Owners(["billing"], ["services"]), text) == text


def test_another_repository_that_was_visited_stays_once_the_own_is_known():
    visit = "gh pr view 9 --repo pallets/click"
    assert visit in redacted(Owners(["billing"]), visit, "github.com/quillfeather/billing")


def test_an_owner_that_is_also_a_package_is_hidden_only_as_the_owner():
    found = redacted(Owners(["django"]), "https://github.com/django/django", "vi django/db/base.py")
    assert found == "https://github.com/[REDACTED:owner#1]/django\nvi django/db/base.py"


@pytest.mark.parametrize(
    "text",
    [
        'git config --global user.name "Ilka Brandvold"',
        "git -c user.name='Ilka Brandvold' commit",
        "user.name=Ilka Brandvold",
        "Author: Ilka Brandvold <ilka@brandvold.example>",
        "**Author:** Ilka Brandvold",
        "Signed-off-by: Ilka Brandvold <ilka@brandvold.example>",
        'git log --author="Ilka Brandvold"',
        'GIT_AUTHOR_NAME="Ilka Brandvold" git commit',
        "[user]\n\tname = Ilka Brandvold",
    ],
)
def test_the_person_is_hidden_wherever_the_name_shows(text):
    found = redacted(Authors(), "Ilka's branch ilka/tax, by ilka-brandvold", text).lower()
    assert "ilka" not in found
    assert "brandvold" not in found


@pytest.mark.parametrize(
    "text",
    [
        "Logged in to github.com account ibrandv (keyring)",
        "Hi ibrandv! You've successfully authenticated",
        "gh pr list --author ibrandv",
        '{"author": {"login": "ibrandv"}}',
    ],
)
def test_a_login_is_hidden(text):
    assert "ibrandv" not in redacted(Authors(), "review by ibrandv", text)


@pytest.mark.parametrize(
    "text",
    [
        'git config user.name "Test User"',
        "Co-Authored-By: Claude <noreply@anthropic.com>",
        "gh pr list --author @me",
        "print(user.name or fallback)",
        "git config user.name && git status",
    ],
)
def test_stand_ins_programs_and_code_are_no_person(text):
    assert redacted(Authors(), text) == text


@pytest.mark.parametrize(
    "template",
    [
        "ssh root@{} uptime",
        "cd x && ssh -i ~/.ssh/id -p 2222 -o BatchMode=yes {} 'ls'",
        "scp -r dist/ {}:/srv/www",
        "rsync -az -e 'ssh -p 22' dist/ www@{}:site",
        "ssh: connect to host {} port 22: Connection refused",
        "psql -U app -h {} -c 'select 1'",
        "DATABASE_URL=postgres://{}:5432/shop",
        "PGHOST={} pg_dump",
        'connection to server at "{}" failed',
        "root@{}:~# ls",
        "./deploy.sh --host {}",
    ],
)
@pytest.mark.parametrize("host", ["eu1.quillfeather.com", "kestrel-02"])
def test_a_host_that_is_logged_in_to_is_hidden_everywhere(template, host):
    assert host not in redacted(Hosts(), f"curl https://{host}/health", template.format(host))


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("curl https://ab12-93-184-216-34.ngrok-free.app/hook", "93-184"),
        ("curl http://app.93-184-216-34.nip.io", "93-184"),
        ("curl http://93.184.216.34.sslip.io", "93.184"),
        ("ping ec2-93-184-216-34.eu-west-1.compute.amazonaws.com", "93-184"),
        ("Deployed to https://shop.quillfeather.com", "quillfeather"),
        ("docker push registry.quillfeather.com/shop:1", "quillfeather"),
        ("open https://quillfeather.fly.dev", "quillfeather"),
        ("ok  \tgo.quillfeather.com/shop\t0.1s", "quillfeather"),
    ],
)
def test_tunnels_and_deployments_are_hidden(text, private):
    assert private not in redacted(Hosts(), text)


@pytest.mark.parametrize(
    "text",
    [
        "ssh -T git@github.com",
        "psql -h localhost && redis-cli -h 127.0.0.1 && mysql -h db",
        "curl https://docs.python.org/3/",
        "The ssh transport needs work",
        "tar xf backup-12-30-10-45.tar.gz",
        "npm install admin@1.2.3",
    ],
)
def test_hosts_that_are_everyones_stay(text):
    assert redacted(Hosts(), text) == text


@pytest.mark.parametrize(
    ("template", "number"),
    [
        ("the customer's Diners card is {}", "3056 930902 5904"),
        ("{} (Diners)", "30569309025904"),
        ("bank transfer to {} failed", "NO93 8601 1117 947"),
        ("NHS record for the patient: {}", "943 476 5919"),
        ("customerPesel={}", "44051401458"),
        ("su DNI es {}", "12345678Z"),
        ("hetu {}", "131052-308T"),
        ("national_insurance: {}", "AB 12 34 56 C"),
        ("her TFN is {}", "123 456 782"),
        ("TCKN {}", "10000000146"),
        ("PAN of the holder {}", "ABCPD1234E"),
    ],
)
def test_a_number_is_hidden_only_beside_its_label(template, number):
    text = template.format(number)
    assert {text[start:end] for start, end, _ in Identifiers().find(text.encode())} == {number}
    assert not Identifiers().find(f"the value is {number}".encode())


@pytest.mark.parametrize(
    "template",
    ["NHS sync started {}", "bank job {}", "card_id={}", "discard {}", "passport updated_at: {}"],
)
def test_times_and_ids_near_a_label_stay(template):
    starts = (123_456_700, 1_700_000_000, 1_700_000_000_000_000)
    texts = [template.format(start + n) for start in starts for n in range(30)]
    assert not [text for text in texts if Identifiers().find(text.encode())]


def test_a_wrong_checksum_stays():
    assert not Identifiers().find(b"card 3056 930902 5905")


def test_each_label_is_a_context_word_of_presidio():
    assert not [label for label in LABELS if _key(label) not in recognizers()]


LOADS = """
import sys
from rundebug.workbench import Workbench
workbench = Workbench()
for path in sys.argv[1:]:
    [run] = workbench.import_file(path, keep="full")
    print("presidio_analyzer" in sys.modules)
    print("131052" in workbench.export(run, path + ".py")[0].read_text())
    print("presidio_analyzer" in sys.modules)
"""


def test_presidio_loads_for_the_first_candidate_of_an_export_and_for_no_import(tmp_path):
    plain = write_trace(tmp_path / "a.jsonl", shell("cat card.txt", "built at 1700000000"))
    labelled = write_trace(tmp_path / "b.jsonl", shell("./lookup", "hetu 131052-308T"))
    done = subprocess.run(
        [sys.executable, "-c", LOADS, plain, labelled], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["False"] * 5 + ["True"]
