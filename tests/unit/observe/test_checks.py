import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rundebug.core.observe.checks import check_run_by
from rundebug.core.shell import commands_of


def check_in(line):
    return next(filter(None, map(check_run_by, commands_of(line))), None)


@pytest.mark.parametrize(
    ("command", "runner", "kind", "scope"),
    [
        ("pytest -q -x --tb short -p no:cacheprovider", "pytest", "test", ""),
        ("CI=1 timeout 30s uv run --with rich python3.12 -m pytest ./a/", "pytest", "test", "a"),
        (
            "sudo -u dev env A=b .venv/bin/py.test -k totals -m slow",
            "pytest",
            "test",
            "totals slow",
        ),
        ("python -m unittest discover", "unittest", "test", ""),
        ("python manage.py test shop", "manage.py", "test", "shop"),
        ("npx -y vitest@3 run src/a.test.ts", "vitest", "test", "src/a.test.ts"),
        ("node --test test/", "node", "test", "test"),
        ("pdm run pytest -k tax", "pytest", "test", "tax"),
        ("hatch run test", "hatch", "test", ""),
        ("bash -lc 'cd a && pytest' | tail", "pytest", "test", ""),
        ("npm test", "npm", "test", ""),
        ("npm run test -- --grep=cart", "npm", "test", "cart"),
        ("npm run test:e2e", "npm", "test", "test:e2e"),
        ("pnpm --filter web run lint", "pnpm", "lint", ""),
        ("yarn tsc --noEmit", "yarn", "build", "tsc"),
        ("pnpm eslint .", "pnpm", "lint", "eslint"),
        ("yarn jest cart", "jest", "test", "cart"),
        ("mise run test", "mise", "test", ""),
        ("go test -count 1 -run TestCart ./...", "go", "test", "TestCart"),
        ("cargo +nightly test -p parser", "cargo", "test", "parser"),
        ("cargo clippy", "cargo", "lint", ""),
        ("./gradlew :app:testDebugUnitTest", "gradle", "test", ":app:testDebugUnitTest"),
        ("./mvnw -q clean test -Dtest=CartTest", "mvn", "test", "CartTest"),
        ("mvn install -DskipTests", "mvn", "build", ""),
        ("bundle exec rspec spec/cart_spec.rb:12", "rspec", "test", "spec/cart_spec.rb:12"),
        ("ruby -Ilib test/cart_test.rb", "cart_test.rb", "test", ""),
        ("dotnet test --filter Cart", "dotnet", "test", "Cart"),
        ("make -j 4", "make", "build", ""),
        ("make -C src check", "make", "test", ""),
        ("gcc-12 -o cart cart.c", "gcc", "build", "cart.c"),
        ("gcc -c cart.c", "gcc", "build", "cart.c"),
        ("ruff check .", "ruff", "lint", ""),
        ("prettier --check src", "prettier", "lint", "src"),
        ("bash ./run_tests.sh", "run_tests.sh", "test", ""),
    ],
)
def test_a_check_is_named_behind_its_launchers(command, runner, kind, scope):
    check = check_in(command)
    assert (check.runner, check.kind, check.scope) == (runner, kind, tuple(scope.split()))


@pytest.mark.parametrize(
    "command",
    [
        "",
        "pytest --version",
        "pytest --collect-only -q",
        "cargo test --help",
        "gcc -v",
        "test -f cart.py",
        "/usr/bin/test -d src",
        "cat test_cart.py",
        "grep -r pytest .",
        "pip install pytest",
        "npm install jest",
        "npm run dev",
        "npm run test:watch",
        "make clean",
        "make install",
        "cargo run",
        "ruff format .",
        "python -c 'import pytest'",
        "python check_stock.py",
        "python latest.py",
        "python generate_test_data.py",
        "command -v pytest",
    ],
)
def test_other_commands_are_no_checks(command):
    assert check_in(command) is None


@given(st.lists(st.sampled_from(["yarn", "run", "uv", "-c", "make", "test", "", "="]) | st.text()))
def test_any_words_are_read_and_help_is_never_a_check(words):
    check_in(shlex.join(words))
    assert check_in(shlex.join(["pytest", "--help", *words])) is None
