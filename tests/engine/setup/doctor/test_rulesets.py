"""What the doctor makes of the rules that GitHub lists for a drew/ branch."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from engine.setup.doctor.repository_checks import _check_rulesets
from tests.rig.doctor import Report
from worker.github.api import GitHubRefused


async def report_on(rest):
    report = Report()
    with report.checking("acme/shop"):
        await _check_rulesets(report, SimpleNamespace(rest=rest), "acme/shop")
    return report


@pytest.mark.parametrize(
    ("rule", "bypass", "found"),
    [
        (
            "required_signatures",
            "never",
            "FAIL  acme/shop: Ruleset 7 requires signed commits on drew/ branches. Exclude",
        ),
        ("creation", "pull_requests_only", "FAIL  acme/shop: Ruleset 7 restricts creating branches"),
        ("commit_message_pattern", "never", "note  acme/shop: Ruleset 7 restricts commit messages"),
        ("required_signatures", "always", ""),
        ("non_fast_forward", "never", ""),
    ],
)
async def test_each_kind_of_rule_and_who_may_bypass_it(rule, bypass, found):
    async def rest(_repo, _method, path):
        if path == "/repos/acme/shop/rulesets/7":
            return SimpleNamespace(body={"current_user_can_bypass": bypass})
        assert path.startswith("/repos/acme/shop/rules/branches/drew/")
        return SimpleNamespace(body=[{"type": rule, "ruleset_id": 7}])

    assert [line[: len(found)] for line in (await report_on(rest)).lines] == ([found] if found else [])


@pytest.mark.parametrize(("status", "fails"), [(403, False), (404, False), (422, True)])
async def test_rulesets_that_cannot_be_read_fail_unless_the_repository_can_have_none(status, fails):
    report = await report_on(AsyncMock(side_effect=GitHubRefused(status, "No")))
    assert report.failures == fails
    assert ("could not be read (GitHub answered 422: No)" in str(report) and "under Rules" in str(report)) == fails
