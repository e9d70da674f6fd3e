"""The words about triggers, for people and for the agent."""

from collections.abc import Sequence

from drew.model.posts.triggers import AlertRun, NewPrRun, PrGoneBeforeTurn, RedBranchRun, TriggerAtLimit, TriggerLine
from drew.model.routines.trigger import CheckResult, NewPr, TriggerKind
from drew.text import count, one_line
from drew.wording.text import Bold, Link, Quote, Text, joined

_CHECKS_NAMED = 8
_ISOLATED = (
    "\nIt comes from a fork, a bot or someone without write access, so this chat can at most comment. "
    "It has no network, connectors, mounts or secrets."
)


def trigger_line(line: TriggerLine) -> Text:
    match line:
        case NewPrRun():
            opening = Link(line.url, line.pr), f" by {line.author or 'a deleted account'}", _for(line.trigger)
            return (
                "Looking at ",
                opening,
                ":\n",
                Quote(one_line(line.title, 200)),
                _ISOLATED if line.is_isolated else "",
            )
        case RedBranchRun():
            checks: list[Text] = [Link(url, name) if url else name for name, url in line.checks.items()]
            more = f" and {len(checks) - _CHECKS_NAMED} more" if len(checks) > _CHECKS_NAMED else ""
            where = f" failed on {line.branch} of {line.repo}, at {line.commit[:7]}. Looking into it"
            return joined(", ", checks[:_CHECKS_NAMED]), more, where, _for(line.trigger), "."
        case AlertRun():
            return "Looking into this", _for(line.trigger), "."
        case TriggerAtLimit():
            limit = f" has had {count(line.max_per_hour, 'run')} in the last hour, its limit (`max_per_hour`). "
            rest = "I skip alerts until it is under that limit again. Mention me under one to have it looked into."
            if line.is_queued:
                rest = "The rest wait, and start in order once it is under that limit again."
            return "The trigger ", Bold(line.trigger), limit, rest
        case PrGoneBeforeTurn():
            return f"{line.pr} was closed or merged before its turn, so I have left it. Mention me if you want a look."


def _for(trigger: str) -> Text:
    return ", for the trigger ", Bold(trigger)


def describe(on: TriggerKind, sender: str = "", pattern: str = "") -> str:
    """When it fires, in a few words."""
    match on:
        case "pr_opened":
            return "a new pull request"
        case "default_branch_red":
            return "a red default branch"
        case "slack_message":
            return f"a message from {sender}" + (f" with /{pattern}/" if pattern else "")


def pr_prompt(prompt: str, url: str) -> str:
    return f"{prompt}\n\n{url}"


def pr_for_agent(pr: NewPr, is_isolated: bool) -> str:
    stranger = " Nobody with write access vouches for its code or its text." if is_isolated else ""
    return f"Pull request #{pr.number}, by {pr.author or 'a deleted account'}, is new and ready for review.{stranger}"


def check_label(result: CheckResult) -> str:
    label = f"{result.workflow} / {result.name}" if result.workflow not in ("", result.name) else result.name
    return one_line(label, 100) + (" (scheduled)" if result.is_scheduled else "")


def failures_for_agent(branch: str, results: Sequence[CheckResult], logs: str) -> str:
    lines = [
        f"These checks turned red on the default branch, {branch}, at commit {results[0].commit}. "
        "The branch may have moved since."
    ]
    for result in results:
        details = " ".join(filter(None, (one_line(result.summary, 300), result.url)))
        lines.append(f"- {check_label(result)}: {details}")
    return "\n".join(lines) + logs


def alert_for_agent(sender: str, text: str) -> str:
    return f"The bot {sender} posted this alert:\n{text}"


def lookalike(sender: str, name: str, bot_id: str) -> str:
    known_as = f"the bot {name}" if name else "a bot of another workspace"
    return (
        f"A message that shows the name {sender} started no run, because Slack says that {known_as} ({bot_id}) "
        f'posted it. If that is the right sender, write from = "{bot_id}".'
    )


def unread_checks(repo: str, refused: Sequence[str]) -> str:
    return f"DREW may not read {' or '.join(refused)} in {repo}, so it does not see a failure among those."
