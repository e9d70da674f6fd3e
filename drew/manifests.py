"""What DREW asks of Slack and GitHub, as the manifests that create its apps."""

import json
from urllib.parse import quote

SLACK_SCOPES = (
    *("app_mentions:read", "channels:history", "channels:read", "groups:history", "groups:read", "chat:write"),
    *("files:read", "files:write", "reactions:read", "reactions:write", "users:read"),
)
DM_SCOPE = "im:history"
GITHUB_PERMISSIONS = {
    **dict.fromkeys(("metadata", "issues", "checks", "statuses"), "read"),
    **dict.fromkeys(("contents", "pull_requests", "actions", "workflows"), "write"),
}
_GITHUB_EVENTS = (
    *("pull_request", "pull_request_review", "pull_request_review_comment", "pull_request_review_thread"),
    *("issue_comment", "check_run", "check_suite", "status", "workflow_run", "push"),
)


def slack_scopes(dms: bool) -> list[str]:
    return [*SLACK_SCOPES, *[DM_SCOPE] * dms]


def slack_manifest(dms: bool) -> dict[str, object]:
    home = {"app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False}} if dms else {}
    events = ["app_mention", "message.channels", "message.groups", "reaction_added", *["message.im"] * dms]
    return {
        "display_information": {"name": "DREW", "description": "Claude Code in a thread"},
        "features": {"bot_user": {"display_name": "drew"}, **home},
        "oauth_config": {"scopes": {"bot": slack_scopes(dms)}},
        "settings": {
            "socket_mode_enabled": True,
            "interactivity": {"is_enabled": True},
            "event_subscriptions": {"bot_events": events},
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def slack_app_link(dms: bool) -> str:
    manifest = json.dumps(slack_manifest(dms), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest, safe='')}"


def github_manifest(repo: str, web_url: str, webhook_url: str) -> dict[str, object]:
    """GitHub returns to a page of its own, so the machine that runs `drew init` needs no browser and no open port."""
    hooks = {"hook_attributes": {"url": webhook_url}, "default_events": _GITHUB_EVENTS} if webhook_url else {}
    return {
        "name": f"DREW for {repo.partition('/')[0]}"[:34],
        "url": f"{web_url}/{repo}",
        "redirect_url": f"{web_url}/settings/apps",
        "public": False,
        "default_permissions": GITHUB_PERMISSIONS,
        **hooks,
    }
