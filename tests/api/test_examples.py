"""Every script in examples/ runs against the mock."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.name)
def test_the_example_runs_and_calls_the_model(script, api, capsys, caplog):
    runpy.run_path(str(script), run_name="__main__")

    assert api.requests
    assert capsys.readouterr().out.strip()
    assert not caplog.records
