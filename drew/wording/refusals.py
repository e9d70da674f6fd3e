"""What the gateway tells an agent that it refuses. These are plain text, not mrkdwn."""

from collections.abc import Sequence

from drew.chat import Refusal
from drew.text import one_line

TURN_OVER = Refusal("turn-token", "this token belongs to no running turn.")
READ_ONLY_PUSH = Refusal(
    "read-only", "this turn has read access, so it cannot push. Someone with write access can ask for the change."
)


def no_door(method: str, path: str) -> Refusal:
    return Refusal("no-door", f"the gateway does not pass {one_line(method, 10)} {one_line(path, 100)}.")


def model_feature(feature: str) -> Refusal:
    return Refusal("model-feature", f"{one_line(feature, 60)} would make the model API reach other hosts or data.")


def unreadable(what: str) -> Refusal:
    return Refusal("unreadable", f"the gateway passes nothing that it cannot read: {one_line(what, 200)}")


SPEND_CAP = Refusal("spend-cap", "this chat's spend cap, or today's, is used up.")
READ_ONLY_API = Refusal("read-only", "this turn has read access, so it cannot change anything on GitHub.")
NO_GITHUB = Refusal("no-github", "DREW has no GitHub credentials. The operator sets GITHUB_TOKEN or an App.")
PUSH_TOO_LARGE = Refusal("push-size", "a push may be 1 GB at most.")
WITH_OTHERS = Refusal("atomic", "another ref of this push was refused, so none was pushed.")


def outside_write_set(branch: str, allowed: Sequence[str]) -> Refusal:
    places = ", ".join(f"{entry}*" if entry.endswith("/") else entry for entry in allowed)
    return Refusal("write-set", f"{_name(branch)} is outside this chat's write set ({places}). Use a drew/ branch.")


def ended_branch(branch: str) -> Refusal:
    advice = "Push to a new drew/ branch and open a new PR."
    return Refusal("ended-pr", f"the PR of {_name(branch)} is merged, closed or no longer watched. {advice}")


def foreign_branch(branch: str) -> Refusal:
    return Refusal("other-chat", f"{_name(branch)} belongs to another chat. Use another name under drew/.")


def default_branch(branch: str) -> Refusal:
    return Refusal("default-branch", f"{_name(branch)} is the default branch. Push to a drew/ branch and open a PR.")


def not_a_branch(ref: str) -> Refusal:
    return Refusal("branches-only", f"{_name(ref)} is not a branch. Tags and other refs cannot be pushed.")


def deletion(branch: str) -> Refusal:
    return Refusal("no-delete", f"{_name(branch)} cannot be deleted. Leave that to a person.")


def force(branch: str) -> Refusal:
    return Refusal("no-force", f"this would rewrite {_name(branch)}. Fetch, and add commits on top of its head.")


def workflow_edit(path: str) -> Refusal:
    return Refusal("workflows", f"{_name(path)} would change, and `allow_workflow_edits` is off for this repository.")


def cannot_check(cause: str) -> Refusal:
    return Refusal("cannot-check", f"the gateway could not check this, so it did not pass it: {one_line(cause, 200)}")


def other_repository(repo: str) -> Refusal:
    return Refusal("own-repository", f"this chat can reach only {repo}.")


def field_not_allowed(name: str) -> Refusal:
    return Refusal(
        "own-repository", f"the GraphQL field {_name(name)} is not passed, as it can lead out of the repository."
    )


def action_not_allowed(action: str) -> Refusal:
    return Refusal(
        "github-action",
        f"{_name(action)} is not allowed. A turn may open a PR and, on its own PRs, comment, review as COMMENT, reply, "
        "resolve, edit, retarget, request review, mark ready and re-run jobs. It never merges, approves or closes.",
    )


def not_our_pr(numbers: Sequence[int]) -> Refusal:
    ours = ", ".join(f"#{number}" for number in numbers) or "none"
    return Refusal("own-prs", f"this is not one of the chat's pull requests ({ours}).")


def not_review_workflow(configured: str) -> Refusal:
    only = f"only {configured} may be dispatched, on the default branch or a watched one" if configured else ""
    return Refusal("dispatch", f"{only or 'no workflow may be dispatched (`drive.verdict.workflow` is not set)'}.")


def host_not_listed(host: str, repo: str) -> Refusal:
    return Refusal(
        "egress", f"{_name(host)} is not allowed. The operator can add it to `egress` of {repo} in the config."
    )


def private_address(host: str, address: str, profile: str) -> Refusal:
    key = f"`profiles.{profile}.egress`"
    return Refusal("egress", f"{_name(host)} is the private address {address}. The operator can add that to {key}.")


def plain_http(host: str) -> Refusal:
    return Refusal(
        "egress", f"{_name(host)} was asked for over plain HTTP. Only HTTPS, to hosts in `egress`, is passed."
    )


def _name(text: str) -> str:
    return one_line(text, 120)
