import pytest

from rundebug.core.render.details import short_paths


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("cd /home/someone/projects/billing/service && make", "cd …/billing/service && make"),
        ("--config=~/projects/billing/service/conf/app.toml", "--config=…/conf/app.toml"),
        (r"C:\Users\someone\projects\billing\src\tax.py", r"…\src\tax.py"),
        ("cat /app/src/tax.py", None),
        ("curl https://example.com/a/long/path/of/many/parts/index.html", None),
        ("go test ./cmd/billing/service/internal/tax/rounding", None),
    ],
)
def test_a_long_absolute_path_keeps_its_last_two_parts(text, short):
    assert short_paths(text) == (short or text)
