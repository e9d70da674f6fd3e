"""The doctor's account of who can reach what. It asks the rules that the engine itself goes by."""

from collections.abc import Mapping

from drew.config.schema import DEFAULT_PROFILE, Config, Repo
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.state import State, empty_state
from drew.permissions.in_force import channel_refusal
from drew.permissions.reach import profile_of_channel, reachable_repos, repos_of_channel
from drew.slack.access import SharingSeen, apply_access_event, is_shared_with_outsiders
from drew.slack.channels import Found
from drew.slack.incoming.people import Person
from drew.text import count
from engine.setup.doctor.findings import Findings
from engine.slack.adapter.api import pages
from engine.slack.adapter.workspace import WebWorkspace

# Each is one call to Slack, which allows about 100 a minute.
_PEOPLE_LOOKED_UP = 60


async def report_access(
    findings: Findings, slack: WebWorkspace, state: State, found: Mapping[str, Found]
) -> list[Person]:
    """Returns the writers that the config lists, and the channels' members whom it looked up."""
    config = slack.config
    writers = ", ".join([(await slack.person(user)).name for user in slack.settings.writers]) or "every full member"
    usable = (found[typed].channel for typed in config.slack_channels() if not found[typed].trouble)
    looked_up: set[str] = set()
    for channel in dict.fromkeys(known.id for known in usable if known):
        with findings.checking(f"Access from {channel}"):
            await _report_channel(findings, slack, state, channel, writers, looked_up)
    if slack.settings.dms:
        repos = [repo for repo in config.repos if not repo.channels]
        report = findings.ok if repos else findings.note
        report("Access from direct messages", _reach(config, repos, DEFAULT_PROFILE, writers))
    findings.ok("Access from the terminal", _reach(config, list(config.repos), DEFAULT_PROFILE, "the operator"))
    return [await slack.person(user) for user in dict.fromkeys((*slack.settings.writers, *sorted(looked_up)))]


def report_access_from_github(findings: Findings, config: Config, repo: Repo, is_private: bool) -> None:
    subject = f"Access from GitHub, in {repo.name}"
    if not config.github.commands:
        findings.ok(subject, "none, because `github.commands` is off")
        return
    origin = GitHubThread(place=GitHubPlace(repo.name.lower(), 0), is_pr=False, link="", is_public=not is_private)
    repos = reachable_repos(empty_state(), config, origin)
    reach = _reach(config, repos, DEFAULT_PROFILE, "everyone with write access there")
    audience = "private" if is_private else "public, so anyone can read the answers, and no connector or mount is given"
    limits = {"`slack.writers`": config.slack and config.slack.writers, "its `channels`": repo.channels}
    if unbound := [name for name, limit in limits.items() if limit]:
        findings.note(subject, f"{reach}; {audience}. They are not bound by {' or '.join(unbound)}.")
    else:
        findings.ok(subject, f"{reach}; {audience}")


async def _report_channel(
    findings: Findings, slack: WebWorkspace, state: State, channel: str, writers: str, looked_up: set[str]
) -> None:
    config, info = slack.config, await slack.channel(channel)
    subject, is_shared = f"Access from #{info.get('name') or channel}", is_shared_with_outsiders(info)
    if channel_refusal(apply_access_event(state, SharingSeen(channel, is_shared)), config, channel):
        findings.fail(
            subject,
            "none, because it is shared with another organisation, or one is invited. If they may read DREW's answers, "
            "add it to `slack.shared_channels`. If not, take it out of the config.",
        )
        return
    repos = repos_of_channel(state, config, channel)
    guests, unseen = await _count_guests(slack, channel, looked_up)
    audience = ["private" if info.get("is_private") else "public, so any member of the workspace can join"]
    if is_shared:
        audience.append("shared with another organisation, whose people read the answers")
    audience.append(f"{count(guests, 'guest')} can read the answers" if guests else "no guests")
    beyond = f" (not counting {count(unseen, 'member')} whom the doctor did not look up)" if unseen else ""
    reach = _reach(config, repos, profile_of_channel(state, config, channel), writers)
    opens_restricted_repo = not info.get("is_private") and any(repo.channels for repo in repos)
    report = findings.note if is_shared or guests or opens_restricted_repo or not repos else findings.ok
    report(subject, f"{reach}; {'; '.join(audience)}{beyond}")


def _reach(config: Config, repos: list[Repo], profile: str, writers: str) -> str:
    if not repos:
        return "no repository, since each names other `channels`"
    names = [f"{repos[0].name} (default)", *(repo.name for repo in repos[1:])]
    limit = config.profile(profile).max_capability
    return f"{', '.join(names)}; profile {profile}; {'read only' if limit == 'read' else f'{limit} for {writers}'}"


async def _count_guests(slack: WebWorkspace, channel: str, looked_up: set[str]) -> tuple[int, int]:
    """Also returns the number of members who were left out. The adapter remembers those in `looked_up`."""
    guests = unseen = 0
    for user in map(str, await pages(slack.web.conversations_members, "members", channel=channel)):
        if user not in looked_up and len(looked_up) >= _PEOPLE_LOOKED_UP:
            unseen += 1
            continue
        looked_up.add(user)
        guests += (await slack.person(user)).membership == "guest"
    return guests, unseen
