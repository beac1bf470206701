"""Money as people type it, and as they read it."""

import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import labelplan
from labelplan._api.command import COMMANDS
from labelplan._cli import app
from labelplan._core.prices import in_currency, money
from labelplan._options.option import PRICE, TEXT, Option, one_currency
from labelplan._options.options import OPTIONS


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        *[
            ("budget", typed, 1000)
            for typed in ["1,000", "€1,000", "1000 eur", "US$ 1000", "1\u202f000 €", "1'000", "1e3"]
        ],
        ("budget", "1,000.50", 1000.5),
        ("budget", "1.000,50", 1000.5),
        ("budget", "1.000.000", 1e6),
        ("budget", "₹1,00,000", 1e5),
        ("budget", "133.333", 133.333),
        ("label_price", "£0.080", 0.08),
        ("label_price", "$4,000/50,000", 0.08),
        ("target", "90%", 0.9),
        ("target", "57.3 %", 0.573),
        ("budgets", "100,200", [100, 200]),
        ("budgets", "0,0.5,€20", [0, 0.5, 20]),
        ("budgets", ["1,000", 5], [1000, 5]),
    ],
)
def test_what_has_one_meaning_is_read(name, typed, value):
    assert OPTIONS[name].checked(typed) == value


@pytest.mark.parametrize(
    ("name", "typed", "example"),
    [
        ("budget", "1.000", "1000 or 1.00"),
        ("budget", "€1.234", "1234 or 1.2340"),
        ("budget", "1,5", "1.5"),
        ("budget", "0,500", "0.500"),
        ("budget", "5k€", "1,000"),
        ("label_price", "8¢", "0.08"),
        ("budget", "5 mil", "1,000"),
        ("budget", "€5$", "1,000"),
        ("budget", "90%", "1,000"),
        ("label_price", "1,250", "1250 or 1.25"),
        ("label_price", "4.000/50", "4000 or 4.00"),
        ("target", "0,9", "0.9"),
        ("budgets", "1,000", "1000,2500"),
        ("budgets", "500,1,050", "1000,2500"),
        ("currency", "<b>", "EUR"),
    ],
)
def test_the_rest_is_refused_with_an_example(name, typed, example):
    with pytest.raises(labelplan.InputError, match=re.escape(example)):
        OPTIONS[name].checked(typed)


def test_a_list_that_looks_like_one_amount_is_not_split_in_silence(caplog):
    OPTIONS["budgets"].checked("100,200")
    assert not caplog.text
    assert OPTIONS["budgets"].checked("1,500") == [1, 500]
    assert "2 amounts" in caplog.text


def test_every_amount_and_price_takes_a_currency():
    for command in COMMANDS.values():
        for option in command.options.values():
            if option.value.endswith(("AMOUNT", "PRICE", "RATE")):
                assert option.currencies("€4") == ["€"], option.name
    source = Option("source", "NAME=PRICE", "", PRICE, keys=TEXT)
    for typed in ["usd=€4"], {"usd": "€4"}:
        assert (source.checked(typed), source.currencies(typed)) == ({"usd": 4}, ["€"])


def test_two_currencies_are_refused():
    for same in ["EUR", "€"], ["$", "CAD"], ["US$", "$"], ["₪", "ILS"]:
        assert one_currency(same) == same[0]
    for mixed in ["€", "$"], ["EUR", "$"], ["£", "EUR"], ["USD", "CAD"]:
        with pytest.raises(labelplan.InputError, match="does not convert"):
            one_currency(mixed)


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 10**12), st.sampled_from([None, "€", "EUR", "R$"]))
def test_an_amount_that_is_shown_can_be_typed_back(cents, currency):
    with in_currency(currency):
        assert OPTIONS["budget"].checked(money(cents / 100)) == cents / 100


def test_small_amounts_are_written_out():
    assert [*map(money, [0.1, 0.08333, 1.5e-5, 0.9999])] == ["0.10", "0.0833", "0.000015", "1.00"]


def test_the_currency_is_shown_stored_and_then_forgotten(table, tmp_path):
    table.to_csv(tmp_path / "pilot.csv", index=False)
    flags = ["--budget", "€1,000", "--target", "60%", "--trials", "2", "--jobs", "1"]
    paths = ["plan", str(tmp_path / "pilot.csv"), "--out", str(tmp_path / "out")]
    shown = CliRunner().invoke(app, [*paths, *flags, "--strategies", "single,adjudicate"]).output
    assert "€1,000.00" in shown
    assert not re.findall(r"(?<![€\d,.])[\d,]+\.\d\d(?![\d%])", shown.partition("What this")[0])
    stored = json.loads((tmp_path / "out/result.json").read_text())
    assert (stored["currency"], stored["budget"], stored["target"]["score"]) == ("€", 1000, 0.6)
    assert "€1,000.00" in str(labelplan.load(tmp_path / "out/result.json"))
    batch = labelplan.next(table, budget="1", label_price=0.1, strategy="single", currency="eur")
    assert "1.00 EUR" in str(batch)
    assert money(1) == "1.00"
