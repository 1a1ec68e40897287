import shutil
import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers
from msgspec.structs import replace

from rundebug.core.history import queries
from rundebug.core.model import Charge, Run, Tokens, totals_of
from rundebug.core.usage import prices, rates
from rundebug.core.usage.prices import list_price
from rundebug.core.usage.rates import Rate, Rates, rates_of
from rundebug.upgrade import upgraded
from support.formats import imported
from support.runs import event, prompt, reply, run_of, write_trace
from support.stored import HEADER, append, steps_of

JUNE = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()
USED = event("usage", model="gpt-4o", input_tokens=1_000_000, output_tokens=0)
VARYING = [m.id for p in providers if p.model_match for m in p.models if isinstance(m.prices, list)]
MILLION = Tokens(1_000_000, 0)
OWN = "input=3,output=7,cache_read=0.5,cache_write=4"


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


def input_price(model, provider=None):
    found = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=1000),
        model,
        provider_id=provider,
        genai_request_timestamp=datetime.fromtimestamp(JUNE, UTC),
    )
    return float(found.total_price)


@pytest.mark.parametrize(
    ("model", "listed_as"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", (None, "aws")),
        ("global.anthropic.claude-opus-4-6-v1", (None, "aws")),
        ("bedrock/converse/us.amazon.nova-pro-v1:0", ("us.amazon.nova-pro-v1:0", "aws")),
        ("qwen/qwen3-coder", (None, "openrouter")),
        ("openrouter/qwen/qwen3-coder:nitro", ("qwen/qwen3-coder", "openrouter")),
        ("openai/gpt-5.1:batch", (None, "openrouter")),
        ("anthropic/claude-opus-4.6-fast", (None, "openrouter")),
        ("deepseek/deepseek-r1-distill-llama-70b", (None, "openrouter")),
        ("google/gemma-3-27b-it", (None, "openrouter")),
        ("deepseek/deepseek-chat", ("deepseek-chat", "deepseek")),
        ("groq/llama-3.3-70b-versatile", ("llama-3.3-70b-versatile", "groq")),
        ("my-gateway/claude-opus-4-6[1m]", ("claude-opus-4-6", "anthropic")),
    ],
)
def test_a_gateways_id_gets_that_gateways_price(model, listed_as):
    name, provider = listed_as
    assert estimate(Tokens(1000, 0), model, JUNE) == pytest.approx(
        input_price(name or model, provider)
    )


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("deepseek/deepseek-r1:free", 0),
        ("ollama/deepseek-r1", 0),
        ("ollama_chat/gpt-oss:20b", 0),
        ("lmstudio/mistral-small", 0),
        ("ollama/deepseek-v3.1:671b-cloud", None),
        ("deepseek-r1:14b", None),
    ],
)
def test_a_free_or_local_model_never_gets_its_makers_price(model, expected):
    assert estimate(MILLION, model) == expected


@pytest.mark.parametrize(
    ("model", "terms", "expected"),
    [
        ("claude-opus-4-8", {}, (0.5, False)),
        ("claude-opus-4-8", {"cache_write_tokens": 100_000}, (0.625, False)),
        (
            "claude-opus-4-8",
            {"cache_write_tokens": 100_000, "cache_write_1h_tokens": 40_000},
            (0.775, False),
        ),
        ("claude-opus-4-8", {"tier": "fast"}, (1, False)),
        ("claude-opus-4-6", {"tier": "fast"}, (3, False)),
        ("claude-opus-4-8", {"tier": "batch"}, (0.25, False)),
        ("claude-opus-4-8", {"inference_geo": "us", "web_searches": 3}, (0.58, False)),
        ("gpt-5.5", {"tier": "priority", "time": JUNE}, (1.25, False)),
        ("gpt-5.5", {"tier": "flex"}, (0.25, False)),
        ("claude-haiku-4-5", {"tier": "fast"}, (0.1, True)),
        ("claude-haiku-4-5", {"tier": "flex"}, (None, False)),
    ],
)
def test_what_a_price_depends_on_counts_and_survives_each_export(
    workbench, tmp_path, model, terms, expected
):
    used = event("usage", model=model, input_tokens=100_000, output_tokens=0, **terms)
    [run] = workbench.import_file(write_trace(tmp_path / "run", prompt(), used, reply()))
    loaded = workbench.load(run)
    assert (totals_of(loaded).cost_usd, totals_of(loaded).lower_bound) == expected
    for kind in ("v1", "py"):
        [path] = workbench.export(run, tmp_path / f"out.{kind}", kind)
        assert workbench.load(*workbench.import_file(path)).header.charges == loaded.header.charges


def test_the_owners_price_reaches_stored_runs_and_their_summaries(cli, workbench, tmp_path):
    new = USED | {"model": "vendor/new-1.5"}
    [run] = workbench.import_file(write_trace(tmp_path / "run", prompt(), new, reply()))

    def costs():
        return cost(workbench, run), workbench.summaries()[0].totals.cost_usd

    assert costs() == (None, None)
    assert (
        "config set prices.vendor/new-1.5 input=USD" in workbench.explain(run).gaps[-1].how_to_fill
    )
    cli("config", "set", "prices.vendor/new-1.5", OWN)
    assert costs() == (3, 3)
    cli("config", "set", "prices.vendor/new-1.5", OWN.replace("3", "2"))
    assert costs() == (2, 2)
    assert '"input":2.0' in cli("config").stdout
    cli("config", "unset", "prices.vendor/new-1.5")
    assert costs() == (None, None)


@pytest.mark.parametrize(("estimated", "expected"), [(True, 3), (False, 7)])
def test_the_owners_price_replaces_an_estimate_but_not_a_bill(cli, workbench, estimated, expected):
    cli("config", "set", "prices.gpt-4o", OWN)
    used = USED | {"cost_usd": 7, "estimated": estimated}
    [run] = imported(workbench, {"schema": "trace-v1"}, prompt(), used, reply())
    assert totals_of(run).cost_usd == expected


def test_an_import_summarises_at_the_owners_price(cli, workbench, tmp_path, monkeypatch):
    cli("config", "set", "prices.gpt-4o", OWN)
    paths = [write_trace(tmp_path / name, prompt(name), USED, reply()) for name in "ab"]
    cli("import", *paths)
    monkeypatch.setattr(queries, "derived_rows", None)
    assert [each.totals.cost_usd for each in workbench.summaries()] == [3, 3]


@pytest.mark.parametrize(
    "text",
    [
        "5",
        "input=1,output=2",
        OWN + ",other=1",
        OWN.replace("3", "-3"),
        OWN.replace("3", "nan"),
        "{",
    ],
)
def test_a_price_that_is_not_whole_is_refused(cli, workbench, text):
    done = cli("config", "set", "prices.gpt-4o", text)
    assert (done.exit_code, "cache_write=USD" in done.stderr) == (2, True)
    assert workbench.settings.prices == {}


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
    header = upgraded(Run("", "", header, ()), workbench.redactor()).header
    run_id = append(workbench.store, None, steps_of("a"), header)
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
