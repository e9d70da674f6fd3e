"""The harness on its scripted case, with real turns: a right review scores 1, and a wrong one 0."""

import json

import pytest

from tests.eval import results
from tests.eval.cases import CASES
from tests.eval.packages import release
from tests.eval.review import Endpoint, run_review
from tests.eval.scoring import score
from tests.standins.model import KEY, ModelStandIn, Use, bash

CASE = CASES["scripted"]
[KNOWN] = CASE.regressions


def drew_script(words):
    finding = {"path": "pages.py", "line": 2, "severity": "major", "title": words, "problem": words, "evidence": "Ran."}

    def submit(request):
        head, commits = request.tool_results[-1].split()[:2]
        assert commits == "2"
        return Use("mcp__drew__submit_review", {"commit": head, "summary": "One fault.", "findings": [finding]})

    return bash("git rev-parse HEAD; git rev-list --all --count"), submit, "Done."


def bundled_script(words):
    finding = {"file": "pages.py", "line": 2, "summary": words, "failure_scenario": "", "severity": "important"}
    return Use("Skill", {"skill": "code-review", "args": "101"}), f"```json\n{json.dumps([finding])}\n```", "Done."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reviewer", "script", "words", "expected"),
    [
        ("drew", drew_script, KNOWN.right[0], 1),
        ("bundled", bundled_script, KNOWN.wrong, 0),
    ],
)
async def test_the_scripted_case(tmp_path, reviewer, script, words, expected):
    releases = [release(CASE, version, tmp_path / "packages") for version in (CASE.base, CASE.head)]
    model = ModelStandIn()
    model.script(*script(words))
    await model.start()
    try:
        endpoint = Endpoint(model.url, "claude-sonnet-4-5", KEY, timeout_s=120)
        await run_review(CASE, releases, reviewer, endpoint, tmp_path / "run", runner="process")
    finally:
        await model.close()

    result = results.read(tmp_path / "run")
    assert [(one.path, one.text.splitlines()[0]) for one in result.findings] == [("pages.py", words)]
    found = score(CASE, result.findings)
    assert (result.failure, found.findings, found.recall, found.precision) == ("", 1, expected, expected)
    assert result.answered_by == "claude-sonnet-4-5" and result.cost_usd == pytest.approx(3 * 0.0045)
