"""Which command lines are known to do no harm. None of them is run."""

import pytest

from rundebug.core.shell import Safety, safety_of

LINES = {
    Safety.ALWAYS_HARMLESS: """
        ls -la *.py
        git status --short && cat 'a b.txt' | head -5
        gh pr checks 7 2>&1
    """,
    Safety.HARMLESS: """
        pytest -xq tests/test_a.py -k 'a and b' 2>&1 | tail -5
        CI=1 timeout 60 uv run python3 -m pytest > /dev/null
        cd web && npm run test:unit -- src/a.test.ts
        .venv/bin/mypy --strict .
        npx tsc --noEmit
        go test -race ./...
        make -j4 lint test
        mise run lint
        ruff format --check .
        find . -name '*.py'
        sed -n 1,20p a.py
        git branch -a
        git log --oneline -5
        [ -f a ] && make
    """,
    Safety.UPKEEP: """
        npm ci
        ruff format .
        ruff check --fix
        mise run fmt
        source .venv/bin/activate
    """,
    Safety.UNKNOWN: """
        shred a
        terraform destroy
        kubectl delete namespace shop
        find . -delete
        find . -exec rm {} +
        find *
        find . -de?ete
        find . '-del'ete
        sed -i 1p a
        sed -n '1w a' b
        sort -o a b
        uniq a b
        rg --pre ./x a
        git branch -D a
        git branch a
        git diff --output=a
        git -c core.pager=x log
        git remote remove origin
        go env -w A=b
        go test -exec ./x
        go build -o /bin/ls
        pytest --basetemp=src
        pytest ../other
        make deploy
        make test deploy
        make test-deploy
        make test SHELL=./x
        make -f other test
        mise run lint ::: deploy
        npm run nuke
        npm run test:reset
        npm test --script-shell=./x
        npm install -g a
        npx ls
        python -c pass
        ./ls
        /tmp/x/pytest
        ./reset_test_db.sh
        sudo ls
        env -S ./x ls
        PATH=. ls
        PATH=.; ls
        RAILS_ENV=production rspec
        ls > a
        ls>a
        ls >> a 2>&1
        ls >& a
        ls >/dev/null/../../a
        ls | xargs rm
        ls; ./x
        ls & ./x
        ls || ./x
        ls $(./x)
        ls "$(./x)"
        ls `./x`
        cat <(./x)
        ls() (./x); ls
        ls 'a
        bash -c ./x
    """,
}


@pytest.mark.parametrize(
    ("line", "safety"),
    [(line.strip(), safety) for safety, text in LINES.items() for line in text.strip().split("\n")],
)
def test_a_line_is_as_safe_as_its_least_safe_part(line, safety):
    assert safety_of(line) is safety


@pytest.mark.parametrize("line", ["", "ls\n./x", "ls\r./x", "ls " + "a " * 5000 + "; ./x"], ids=len)
def test_no_part_of_a_line_is_overlooked(line):
    assert safety_of(line) is Safety.UNKNOWN
