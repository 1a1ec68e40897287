import pytest

from rundebug.core.diagnose.coverage import checks_after, covering_kinds
from rundebug.core.diagnose.index import Index
from rundebug.core.render.filters import FileIndex
from support.diagnosed import edit, failing, passing
from support.runs import prompt, run_of, shell


def kinds(path, command, output=""):
    _, edited, check = run_of(prompt(), edit(path), shell(command, output)).steps
    return covering_kinds(check, edited.facts.changes[0])


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("src/vat.py", "pytest"),
        ("src/vat.py", "pytest tests/test_cart.py::test_sum -q"),
        ("src/vat.py", "pytest -k vat"),
        ("src/vat.py", "make test"),
        ("tests/test_vat.py", "pytest tests/"),
        ("settings.yaml", "pytest"),
        ("src/lib/vat.ts", "bun test src/commands/cart.test.ts"),
        ("web/src/vat.ts", "cd web && npm test"),
        ("web/src/vat.ts", "npm --prefix web test"),
        ("packages/vat/src/a.ts", "pnpm --filter @shop/vat test"),
        ("packages/vat/src/a.ts", "pnpm --filter shop-taxes test"),
        ("pkg/vat/rate.go", "go test ./..."),
        ("pkg/vat/rate.go", "go test ./pkg/... -run TestRate"),
        ("pkg/vat/rate.go", "go test example.com/shop/pkg/vat"),
        ("crates/vat/src/lib.rs", "cargo test -p vat"),
    ],
)
def test_a_test_run_can_have_covered(path, command):
    assert kinds(path, command) == {"test"}


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("frontend/app.ts", "bun test src/"),
        ("frontend/app.ts", "pytest"),
        ("api/vat.py", "npm test"),
        ("web/src/vat.ts", "cd admin && npm test"),
        ("api/vat.py", "pytest worker/tests"),
        ("tests/test_vat.py", "pytest tests/test_cart.py"),
        ("pkg/vat/rate.go", "go test ./pkg/cart/"),
        ("src/vat.py", "ruff check src/cart.py"),
        ("README.md", "pytest"),
    ],
)
def test_another_language_folder_or_package_is_not_covered(path, command):
    assert not kinds(path, command)


def test_another_package_of_a_workspace_is_not_covered():
    edits = [edit(f"packages/{name}/src/a.ts") for name in ("vat", "cart")]
    _, vat, cart, check = run_of(prompt(), *edits, shell("pnpm --filter @shop/cart test")).steps
    assert covering_kinds(check, cart.facts.changes[0])
    assert not covering_kinds(check, vat.facts.changes[0])


def test_a_wrapper_has_the_language_of_its_report():
    assert kinds("rate.go", "make test", "ok  \tshop/vat\t0.1s") == {"test"}
    assert not kinds("app.svelte", "make test", "ok  \tshop/vat\t0.1s")


def test_each_check_of_a_line_has_its_own_reach():
    assert kinds("pkg/vat/rate.go", "go build ./cmd/shop && go test ./pkg/cart") == {"build"}


def test_only_checks_that_started_after_the_edit_count():
    missing = shell("pytest", "bash: pytest: command not found", 127)
    run = run_of(prompt(), passing(), edit(), missing, failing(), shell("go test ./..."))
    edited = run.step(3)
    assert checks_after(edited, edited.facts.changes[0], Index(run)) == [run.step(5)]


def test_the_timeline_of_a_file_leaves_out_checks_that_cannot_have_covered_it():
    checks = [shell(f"bun test {folder}/", " 9 pass\n 0 fail") for folder in ("src", "frontend")]
    relations = FileIndex(run_of(prompt(), edit("frontend/app.ts"), *checks)).touching("app.ts")
    assert relations == {2: "changed", 4: "depended"}
