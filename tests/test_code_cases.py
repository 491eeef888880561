"""Jobs whose one mistake is in a script, conda file, Dockerfile or component."""

import json
from pathlib import Path

import pytest

from tests.support.cli import amlio

CASES = Path(__file__).parent / "code-cases"
VERDICTS = json.loads((CASES / "expected.json").read_text())


@pytest.mark.parametrize("name", VERDICTS)
def test_code_cases(name, monkeypatch):
    monkeypatch.chdir(CASES / name)
    verdict, result = VERDICTS[name], amlio("validate", "job.yml", "--format", "json")
    assert result.status == (verdict["severity"] == "error")
    if verdict["severity"] == "ok":
        assert result.json["findings"] == []
    else:
        (finding,) = result.json["findings"]
        assert (finding["severity"], finding["file"]) == (verdict["severity"], verdict["file"])
        assert finding["line"] in verdict["lines"]
