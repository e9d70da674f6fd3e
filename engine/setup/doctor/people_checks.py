"""The doctor's checks of `[people]`: whether its entries are right, and who lacks one."""

import time
from collections.abc import Sequence
from urllib.parse import quote

from drew.config.schema import Config, Repo
from drew.github.required_approvals import required_approvals
from drew.github.values import dig
from drew.model.message import OPERATOR
from drew.slack.incoming.people import Person, is_writer
from engine.github.repo_api import RepoApi, RouteForbidden
from engine.github.requests import WebRequests
from engine.github.snapshots import queries
from engine.ports.slack import SlackWorkspace
from engine.setup.doctor.findings import Findings
from worker.github.credentials import Credentials

_PEOPLE_NAMED = 10


async def check_member_ids(findings: Findings, config: Config, slack: SlackWorkspace) -> None:
    """Someone who has left stays in `[people]` harmlessly, and the report still knows their two names."""
    people = [await slack.person(user) for user in config.people if user != OPERATOR]
    wrong = [one.id for one in people if one.membership in ("unknown", "bot") and not one.is_deactivated]
    if wrong:
        findings.fail(
            "People in Slack",
            f"`[people]` has {_listed(wrong)}, whom Slack does not know as a person. "
            "Use Copy member ID in the person's profile, or take the line out.",
        )
    elif people:
        findings.ok("People in Slack", "every id in `[people]` is a person's")


async def check_logins(findings: Findings, config: Config, github: Credentials) -> None:
    """A misspelt login is often a stranger's, so it is not enough that the account exists."""
    if not config.people or not github.is_configured:
        return
    requests = WebRequests(config, github, str, time.time)
    doubtful = {login.lower() for login in config.people.values()}
    for repo in config.repos:
        doubtful -= await requests.writers_among(repo.name, doubtful)
    if entries := [f'{user} = "{login}"' for user, login in config.people.items() if login.lower() in doubtful]:
        findings.note(
            "People on GitHub",
            f"`[people]` has {_listed(entries)}, and no such account can push to a configured repository. Check the "
            "spelling: with a wrong login, that person's own approval counts on a pull request that they asked for.",
        )
    else:
        findings.ok("People on GitHub", "every login in `[people]` can push to a configured repository")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _PEOPLE_NAMED} more" if len(names) > _PEOPLE_NAMED else ""
    return ", ".join(names[:_PEOPLE_NAMED]) + more


async def check_people(
    findings: Findings, config: Config, github: Credentials, repo: Repo, members: Sequence[Person]
) -> None:
    """`members` are those whom the checks of Slack came across."""
    subject = f"Who asked, for {repo.name}"
    writers = [person for person in members if is_writer(person, config)]
    unmapped = [f"{person.name} ({person.id})" for person in writers if person.id not in config.people]
    if not config.slack and not config.github.commands and OPERATOR not in config.people:
        unmapped.append(f"the terminal ({OPERATOR})")
    if not unmapped or not github.is_configured:
        return
    listed = f"`[people]` has no GitHub login for {_listed(unmapped)}"
    if await _requires_approval(RepoApi(github, repo.name, time.time)):
        findings.note(
            subject,
            f"{listed}. DREW cannot tell their approval from anyone else's, so a pull request that one of them asks "
            'for needs one approval more to be ready. Add a line for each, as in U0123456789 = "ada".',
        )
    else:
        findings.ok(subject, f"{listed}, which holds nothing up while the default branch requires no approval")


async def _requires_approval(api: RepoApi) -> bool:
    branch = dig((await api.query(queries.BRANCH_PROTECTION)).data, "repository", "defaultBranchRef")
    if not branch:
        return False
    try:
        rules = await api.get(f"/rules/branches/{quote(branch['name'])}?per_page=100") or []
    except RouteForbidden:
        # A private repository on the free plan has no rulesets, and says so with a 403.
        rules = []
    return required_approvals(branch.get("refUpdateRule"), rules) != 0
