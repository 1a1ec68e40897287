import shutil
import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers
from msgspec.structs import replace

from rundebug.core.model import Charge, Tokens, totals_of
from rundebug.core.usage import prices, rates
from rundebug.core.usage.prices import list_price
from rundebug.core.usage.rates import Rate, Rates, rates_of
from support.runs import event, prompt, reply, run_of, write_trace
from support.stored import HEADER, steps_of

USED = event("usage", model="gpt-4o", input_tokens=1_000_000, output_tokens=0)
VARYING = [m.id for p in providers for m in p.models if isinstance(m.prices, list)]


def estimate(tokens, model, time=None, total=False):
    return list_price(Charge(tokens, 1, total=total), rates_of(model, time, {}))


def cost(workbench, run):
    return totals_of(workbench.load(run)).cost_usd


def raise_prices(monkeypatch):
    monkeypatch.setattr(prices, "rates_of", lambda *_: Rates(*[Rate(9)] * 5))


def test_a_recorded_cost_wins_over_the_price_list():
    found = totals_of(run_of(prompt(), USED | {"cost_usd": 7}, reply()))
    assert (found.cost_usd, found.cost_estimated) == (7, False)


def test_a_known_model_is_priced_and_an_unknown_one_is_not():
    tokens = Tokens(input=1_000_000, output=0)
    assert estimate(tokens, "openai/gpt-4o") == pytest.approx(2.5)
    assert estimate(tokens, "no-such-model") is None


def test_a_total_is_not_priced_as_one_very_long_prompt():
    tokens = Tokens(input=3_000_000, output=0)
    assert estimate(tokens, "claude-sonnet-4-5", total=True) == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize("size", [9_000, 900_000])
@pytest.mark.parametrize("when", ["2024-01-01T03:00", "2026-03-01T12:00", "2026-11-30T20:00"])
def test_our_sum_agrees_with_the_price_library(size, when):
    counts = {"input_tokens": size, "output_tokens": 70, "cache_read_tokens": 4000}
    usage = genai_prices.Usage(**counts, cache_write_tokens=500)
    when = datetime.fromisoformat(when).replace(tzinfo=UTC)
    compared = 0
    for model in ["claude-sonnet-4-5", "gpt-5", "gemini-2.5-pro", *VARYING]:
        ours = estimate(Tokens(*counts.values(), 500), model, when.timestamp())
        if ours is not None and "/" not in model:
            theirs = genai_prices.calc_price(usage, model, genai_request_timestamp=when)
            assert ours == pytest.approx(float(theirs.total_price)), model
            compared += 1
    assert compared > 5


def test_new_prices_reach_a_stored_run_and_an_export_keeps_its_cost(
    workbench, tmp_path, monkeypatch
):
    [run] = workbench.import_file(write_trace(tmp_path / "run", prompt(), USED, reply()))
    assert workbench.store.load(run.run_id).header.charges[0].cost_usd is None
    [path] = workbench.export(run, tmp_path / "out.jsonl", "v1")
    [exported] = workbench.import_file(path)
    assert cost(workbench, run) == cost(workbench, exported) == 2.5
    raise_prices(monkeypatch)
    assert (cost(workbench, run), cost(workbench, exported)) == (9, 2.5)
    assert workbench.store.verify() == []


@pytest.mark.parametrize(
    ("format", "total", "expected"),
    [("codex", False, 9), ("claude", False, 9), ("claude-stream", True, 1), ("otel", False, 1)],
)
def test_only_our_own_estimates_of_the_first_release_are_redone(
    workbench, monkeypatch, format, total, expected
):
    charge = Charge(Tokens(1_000_000, 0), 1, "gpt-4o", 1.0, estimated=True, total=total)
    header = replace(HEADER, format=format, facts_version=1, charges=(charge,))
    run_id = workbench.store.append(None, steps_of("a"), header)
    raise_prices(monkeypatch)
    assert cost(workbench, run_id) == workbench.summaries()[0].totals.cost_usd == expected


def test_a_stored_run_is_shown_without_the_library_once_its_rates_are_kept(workbench, tmp_path):
    workbench.import_file(write_trace(tmp_path / "run", prompt(), USED, reply()))
    code = (
        "import os, sys; os.environ['XDG_CACHE_HOME'] = sys.argv[1]; from rundebug import Debugger;"
        "print(Debugger().cost('last')['totals']['cost_usd'], 'genai_prices' in sys.modules)"
    )

    def shown():
        command = [sys.executable, "-c", code, tmp_path / "cache"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert (shown(), shown()) == (["2.5", "True"], ["2.5", "False"])
    [kept] = (tmp_path / "cache/rundebug/prices" / rates.rates_version({})).iterdir()
    assert "gpt" not in kept.name + kept.read_text()
    kept.write_text("{damaged")
    assert shown() == ["2.5", "True"]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("not a folder")
    assert shown() == ["2.5", "True"]
