"""Invented files in real teams' shapes: each is right at once or with its first suggestion."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import labelplan
from labelplan._cli import app
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX
from labelplan._readers import ReadOptions, read

CASES = sorted((Path(__file__).resolve().parents[1] / "misreads").iterdir())


def read_as_suggested(files, options):
    try:
        return read(files, ReadOptions(**options)), options
    except InputError as error:
        assert error.suggestions, str(error)
        options = options | error.suggestions[0]
        return read(files, ReadOptions(**options)), options


def figures(files, options):
    pilot, options = read_as_suggested(files, options)
    people = pilot.labels[~pilot.labels["annotator"].str.startswith(MODEL_PREFIX)]
    found = {"items": len(pilot.items), "annotators": people["annotator"].nunique()}
    if people["item"].duplicated().any():
        result = labelplan.agreement(files, **options).to_dict()
        found["krippendorff_alpha"] = result["krippendorff_alpha"]
    return found | {"labels": len(people)}


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_class_outside_the_consoles_code_page_is_printed(tmp_path, flags):
    (tmp_path / "a.csv").write_text("id,kim,lee\n1,账😀,账😀\n2,x,账😀\n3,x,x\n", encoding="utf-8")
    command = ["agreement", str(tmp_path / "a.csv"), *flags]
    result = CliRunner(charset="cp1252").invoke(app, command)
    assert result.exit_code == 0
    if flags:
        assert "账😀" in str(json.loads(result.stdout))
    else:
        assert r"\u8d26" in result.stdout


def test_every_case_is_here():
    assert len(CASES) == 43


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    stated = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    flags, expected = stated["args"], stated["expected"]
    options = {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    files = sorted(case.glob("input*"))
    if "refused_naming" in expected:
        with pytest.raises(InputError, match=expected["refused_naming"]):
            read(files, ReadOptions(**options))
    elif "warning_naming" in expected:
        warnings = read(files, ReadOptions(**options)).reading.warnings
        assert expected["warning_naming"].lower() in " ".join(warnings).lower()
    else:
        found = figures(files, options)
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)
