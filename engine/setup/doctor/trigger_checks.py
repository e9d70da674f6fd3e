"""The doctor's checks of triggers. Each reads what the trigger would read, and starts nothing."""

import time
from pathlib import Path

import aiohttp

from drew.config.schema import Config, Trigger
from drew.config.secrets import Secrets
from drew.errors import DrewError
from drew.host.paths import Paths
from drew.model.state import State
from drew.routines.starting import channel_id
from drew.slack import alerts
from drew.slack.channels import with_found_channels
from drew.slack.incoming.message import is_own
from drew.slack.wire import ts_at
from drew.text import count
from drew.wording.routines import triggers as wording
from engine.github.activity import WebActivity
from engine.github.requests import WebRequests
from engine.setup.doctor.findings import Findings
from engine.slack.adapter.workspace import WebWorkspace
from engine.slack.channels import find_channels
from engine.store.ledger_file import read_state
from worker.github.credentials import Credentials

_DAY_S = 86400


async def check_triggers(
    findings: Findings, config: Config, secrets: Secrets, http: aiohttp.ClientSession, github: Credentials
) -> None:
    activity = WebActivity(github, http, secrets.remove_from_message, time.time)
    for trigger in config.triggers:
        subject = f"Trigger {trigger.name}"
        with findings.checking(subject):
            if trigger.on == "slack_message":
                await _check_alerts(findings, subject, trigger, WebWorkspace(config, secrets, http, time.time))
            elif not github.is_configured:
                raise DrewError("It reads GitHub, which needs GITHUB_TOKEN or an App.")
            elif trigger.on == "pr_opened":
                requests = WebRequests(config, github, secrets.remove_from_message, time.time)
                await _check_prs(findings, subject, trigger, activity, requests)
            else:
                await _check_branch(findings, subject, trigger, activity)


async def _check_prs(
    findings: Findings, subject: str, trigger: Trigger, activity: WebActivity, requests: WebRequests
) -> None:
    repo = trigger.repo.lower()
    changed = await activity.changed_prs(repo, time.time() - _DAY_S)
    opened = sum(pr.created_at >= time.time() - _DAY_S for pr in changed)
    findings.ok(subject, f"{trigger.repo} has had {count(opened, 'new pull request')} in the last day")
    if trigger.capability == "read":
        findings.note(subject, 'It answers only in its thread. To post a review, it needs capability = "comment".')
    try:
        # `ghost` is an account on every host.
        await requests.writers_among(repo, ["ghost"])
    except DrewError as refusal:
        findings.note(
            subject,
            f"DREW may not ask who can write there, so every author counts as an outsider. {refusal}. "
            "It needs Metadata: read, and for a token, an owner who can push.",
        )


async def _check_branch(findings: Findings, subject: str, trigger: Trigger, activity: WebActivity) -> None:
    read = await activity.default_branch(trigger.repo.lower())
    if read.refused:
        findings.note(subject, wording.unread_checks(trigger.repo, read.refused))
    if not read.results:
        findings.note(subject, f"No check has a result on {read.branch}. Does CI run on a push to it?")
        return
    findings.ok(subject, f"DREW reads the results of the checks on {read.branch} of {trigger.repo}")


async def _check_alerts(findings: Findings, subject: str, trigger: Trigger, slack: WebWorkspace) -> None:
    state = read_state(Paths(Path(slack.config.audit_dir)))
    state = with_found_channels(state, await find_channels(slack, slack.config, state))
    if not (channel := channel_id(state, trigger.channel)):
        raise DrewError(f"DREW is not in {trigger.channel}, so it sees no alert there. Invite it.")
    posted = await _bots_messages(slack, channel)
    theirs = [alert for alert in posted if alerts.is_sender(state, trigger, alert.bot)]
    _report_senders(findings, subject, trigger, state, posted)
    if theirs:
        fitting = sum(alerts.fits(trigger, alert.message) for alert in theirs)
        report = findings.ok if fitting else findings.note
        report(
            subject, f"{fitting} of the last day's {count(len(theirs), 'message')} from {trigger.sender} would fire it"
        )


async def _bots_messages(slack: WebWorkspace, channel: str) -> list[alerts.Alert]:
    me, history = await slack.identity(), await slack.history(channel, ts_at(time.time() - _DAY_S))
    return [
        alerts.Alert(message, await slack.bot(message.bot_id))
        for message in filter(None, (alerts.bot_message(raw, channel) for raw in history))
        if not is_own(message, *me.ids) and (await slack.author(message)).membership == "bot"
    ]


def _report_senders(
    findings: Findings, subject: str, trigger: Trigger, state: State, posted: list[alerts.Alert]
) -> None:
    owners = dict.fromkeys(alert.bot.owner_id for alert in posted if alerts.is_sender(state, trigger, alert.bot))
    lookalikes = dict.fromkeys(alert.bot for alert in posted if alerts.is_lookalike(state, trigger, alert))
    for bot in lookalikes:
        report = findings.note if owners else findings.fail
        report(subject, wording.lookalike(trigger.sender, bot.name, bot.id))
    if len(owners) > 1:
        findings.fail(
            subject, f"{' and '.join(owners)} both have the name {trigger.sender}. Put the right id in `from`."
        )
    if not owners and not lookalikes:
        others = ", ".join(dict.fromkeys(f"{alert.bot.name or alert.message.bot} ({alert.bot.id})" for alert in posted))
        seen = f"These bots have: {others}." if others else "Nor has any other bot."
        findings.note(subject, f"{trigger.sender} has not posted in {trigger.channel} in the last day. {seen}")
