"""One declaration serves Python and the command line."""

import doctest
import inspect
import re
import shlex

import pytest
from click.testing import CliRunner

import labelplan
from labelplan._api.command import COMMANDS, Command
from labelplan._cli import app
from labelplan._cli.parsing import Subcommand
from labelplan._options.keywords import with_keywords
from labelplan._options.option import INTEGER, NUMBER, PRICE, TEXT, Option
from labelplan._options.options import OPTIONS

SOURCE = Option("source", "NAME=PRICE", "People at a price.", PRICE, keys=TEXT, within=(0, 9))


def test_every_declared_option_has_a_command():
    assert set(OPTIONS) <= {name for command in COMMANDS.values() for name in command.options}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_keyword_and_every_flag(name):
    function = getattr(labelplan, name)
    shown = CliRunner().invoke(app, [name, "--help-all"]).stdout
    for keyword, parameter in inspect.signature(function).parameters.items():
        option = COMMANDS[name].options[keyword]
        assert f"\n{keyword}\n    {option.help[:20]}" in function.__doc__
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if parameter.kind is parameter.KEYWORD_ONLY:
            assert (f"  {option.flag} " in shown) != option.python_only
    assert f"labelplan.{name}(" in function.__doc__.partition("Examples")[2]


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_fits_in_45_lines_with_examples_that_parse(name):
    shown = CliRunner().invoke(app, f"{name} --help", prog_name="labelplan", terminal_width=78)
    lines = shown.stdout.splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 80
    assert "--help-all" in shown.stdout
    examples = re.findall(r"^  labelplan (.*)", shown.stdout.replace("\\\n", ""), re.M)
    assert examples
    for command, *words in map(shlex.split, examples):
        assert command == name or not name
        if "--help" not in words:
            given = app.commands[command].make_context(command, words).params
            required = [one for one in COMMANDS[command].options.values() if one.required_flag]
            assert all(given[one.name] for one in required)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_every_flag_that_is_required(name):
    shown = CliRunner().invoke(app, [name, "--help"]).stdout
    assert "Reading the pilot:" not in shown
    for option in COMMANDS[name].options.values():
        assert f"  {option.flag} " in shown or not option.required_flag


@pytest.mark.parametrize("name", ["plan", "replay", "agreement", "next", "merge", "convert"])
def test_the_docstring_example_runs(name, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table[:180].to_csv("pilot.csv", index=False)
    table[180:][["item", "text"]].drop_duplicates().to_csv("pool.csv", index=False)
    examples = doctest.DocTestParser().get_examples(getattr(labelplan, name).__doc__)
    found = {"labelplan": labelplan}
    exec("".join(example.source for example in examples), found)
    assert found[examples[-1].source.split()[0]] is not None


def test_none_means_not_given(table):
    nothing = dict.fromkeys(list(inspect.signature(labelplan.merge).parameters)[1:])
    assert labelplan.merge(table, **nothing).rows == labelplan.merge(pilot=table).rows


def test_objects_pass_through_untouched():
    thing = object()
    for name in "strategy", "metric", "learner":
        assert OPTIONS[name].checked(thing) is thing
    assert OPTIONS["strategies"].checked(["single", thing]) == ("single", thing)
    assert OPTIONS["strategies"].checked(thing) == (thing,)
    assert OPTIONS["strategies"].checked("single, vote-3") == ("single", "vote-3")


@pytest.mark.parametrize(
    "given", [{"a=b": 0.5, "c": 2}, ["a=b=1/2", "c = 2"], [("a=b", 0.5), "c=2"]]
)
def test_pairs_come_as_a_mapping_or_a_list(given):
    assert SOURCE.checked(given) == {"a=b": 0.5, "c": 2}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("crowd", "NAME=PRICE"),
        ("a=x", "form 0.08"),
        (["a=1", "a=2"], "twice"),
        ({"a": 10}, "0 to 9"),
    ],
)
def test_bad_pairs_are_refused(given, message):
    with pytest.raises(labelplan.InputError, match=message):
        SOURCE.checked(given)


def test_a_pair_is_a_repeatable_flag(table):
    anchor = Option("anchor", "ITEMS=SCORE", "A score.", NUMBER, keys=INTEGER)
    got = []

    def record(**options):
        got.append(options)
        return labelplan.convert(table)

    flags = Subcommand("record", Command(record, "", [], {"Main options": [SOURCE, anchor]}))
    CliRunner().invoke(flags, "--source a=1/4 --source b=2 --anchor 500=0.8")
    CliRunner().invoke(flags, "")
    assert got == [{"source": {"a": 0.25, "b": 2}, "anchor": {500: 0.8}}, {}]


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("--label-price is -1.", "`label_price` is -1."),
        ('Add --label "mood".', 'Add label="mood".'),
        ("Try --budget 500, or --target 0.85.", "Try budget=500, or target=0.85."),
        ("Use --method majority.", 'Use method="majority".'),
        ("Give --step or --budgets 1,2.", "Give `step` or budgets=[1,2]."),
        ("Add --transpose (--out).", "Add transpose=True (`out`)."),
        ("Pass --pool FILE or --annotators A,B.", 'Pass pool=FILE or annotators="A,B".'),
        ('The pilot\'s "a --gold b" is --gold.', 'The pilot\'s "a --gold b" is `gold`.'),
        ("Run `labelplan next --to prodigy`, or uv sync --extra dask.", None),
        ("Cannot open --out.csv or a--label or --label-x.", None),
    ],
)
def test_flags_become_keywords(message, reworded):
    assert with_keywords(message) == (reworded or message)


def test_a_python_error_names_keywords_and_keeps_the_users_words(table, tmp_path):
    path = tmp_path / "my --gold file.csv"
    table.rename(columns={"text": "--text"}).to_csv(path, index=False)
    with pytest.raises(labelplan.InputError) as caught:
        labelplan.agreement(path, label="--seed")
    message = str(caught.value)
    assert all(own in message for own in (path.name, '"--text"', '"--seed"'))
    assert "--label" not in message
    with pytest.raises(labelplan.InputError, match=r"^`alpha_width` is 5"):
        labelplan.agreement(table, alpha_width=5)
