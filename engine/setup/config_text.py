"""The commented config that `drew init` writes."""

import json
from dataclasses import dataclass, field


@dataclass
class Answers:
    repo: str
    git_url: str = ""
    channels: list[str] = field(default_factory=list)
    dms: bool = False
    egress: list[str] = field(default_factory=list)
    proposed_egress: list[str] = field(default_factory=list)
    audit_dir: str = ""
    github_api_url: str = ""
    app_id: int = 0
    webhook_listen: str = ""


def _setting(key: str, value: object, example: object, comment: str) -> str:
    """A setting that was not given is written as a comment, with an example."""
    line = f"{key} = {json.dumps(value or example, ensure_ascii=False)}"
    return f"{line if value else '# ' + line}  # {comment}"


def config_text(answers: Answers) -> str:
    has_slack = bool(answers.channels or answers.dms)
    lines = [
        "# DREW's config. docs/configuration.md has every key, and `drew doctor` checks this file.",
        "# Secrets are never here: they come from the environment, or from files in ./secrets.",
        "",
        _setting("audit_dir", answers.audit_dir, "~/.local/state/drew", "the ledger, checkouts and transcripts"),
        _setting("max_running_turns", None, 4, "the rest wait"),
        _setting("chat_spend_cap_usd", None, 25, "a chat stops here until its requester replies"),
        _setting("daily_spend_cap_usd", None, 200, "all chats stop here until midnight"),
        "",
        "[[repos]]  # repeat this table for more repositories; the first is the default",
        _setting("name", answers.repo, "", "owner/repo"),
        _setting("git_url", answers.git_url, "git@example.com:acme/shop.git", "if not GitHub's own address"),
        _setting("setup", None, "npm ci", "run once for each checkout"),
        _setting("egress", answers.egress, answers.proposed_egress, "the only other hosts that a turn can reach"),
        "",
        "[slack]" if has_slack else "# [slack]",
        _setting("channels", answers.channels, ["#eng"], "invite DREW to each"),
        _setting("dms", answers.dms, False, "answer direct messages"),
        _setting("writers", None, ["U0123456789"], "who may start write work; by default, every full member"),
        "",
        "[github]  # an App, or else GITHUB_TOKEN",
        _setting(
            "api_url", answers.github_api_url, "https://github.example.com/api/v3", "for GitHub Enterprise Server"
        ),
        _setting("app_id", answers.app_id, 123456, "on the App's settings page"),
        _setting("private_key_file", answers.app_id and "secrets/github-app.pem", "secrets/github-app.pem", "its key"),
        _setting("webhook_listen", answers.webhook_listen, "127.0.0.1:8787", "optional; without it DREW polls"),
        "",
        "[drive]",
        _setting("merge", None, "on_approval", "let a writer's check mark in Slack merge a ready pull request"),
    ]
    return "\n".join(lines) + "\n"
