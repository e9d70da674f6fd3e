"""What a turn's header says of the chat's issues, and of what its messages name only as a reference."""

from collections.abc import Mapping

from drew.config.schema import Config
from drew.github.issue_facts import IssueFacts
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.prs.issue import ChatIssue
from drew.model.prs.pr_key import PrKey
from drew.permissions.granting import repos_of_turn
from drew.permissions.issues import MOST_NEW_ISSUES_A_TURN, is_reserved
from drew.wording.agent.titles import title_as_data

_MOST_ISSUES = 20


def issues_in_header(chat: Chat, run: Running) -> list[ChatIssue]:
    repos = {work.key for work in repos_of_turn(chat, run)}
    return [issue for issue in chat.issues if issue.key.repo in repos][:_MOST_ISSUES]


def issue_lines(chat: Chat, run: Running, facts: Mapping[PrKey, IssueFacts], config: Config) -> list[str]:
    lines = [_issue_line(chat, run, issue, facts.get(issue.key)) for issue in issues_in_header(chat, run)]
    held = {*(issue.key for issue in chat.issues), *(watch.key for watch in chat.watches)}
    named = dict.fromkeys(key for message in run.messages for key in message.references if key not in held)
    if references := [chat.pr_label(key) for key in named if key.repo in chat.repos]:
        lines.append(f"Named only as a reference, to read with gh and not to work on: {', '.join(references)}.")
    if run.capability == "write":
        first = repos_of_turn(chat, run)[0]
        labels = [label for label in config.repo(first.name).labels if not is_reserved(label)]
        lines.append(
            f"You may open up to {MOST_NEW_ISSUES_A_TURN} issues, and comment on this chat's. "
            f"Labels that you may add or remove: {', '.join(labels) or 'none'}."
        )
    return lines


def _issue_line(chat: Chat, run: Running, issue: ChatIssue, facts: IssueFacts | None) -> str:
    name = chat.pr_label(issue.key)
    if issue.role == "fix" and issue.fixed_by:
        purpose = f"Your pull request #{issue.fixed_by} says that it fixes it."
    elif issue.role == "fix" and run.capability == "write":
        purpose = f'You are asked to fix it, so your pull request says "Fixes {name}".'
    else:
        purpose = {"opened": "You opened it.", "reference": "It is named for context."}.get(
            issue.role, "It was asked about."
        )
    if facts is None or facts.state not in ("open", "closed"):
        return f"Issue {name}: GitHub did not describe it. {purpose}"
    return f"Issue {name} is {facts.state} (by {facts.author}). {purpose} {title_as_data(facts.title)}"
