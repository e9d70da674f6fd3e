"""The REST routes that a turn may use. Any route that is not here is refused."""

import re
from collections.abc import Mapping

from drew.wording import refusals
from worker.gateway.github_actions import (
    Action,
    Dispatch,
    OnPr,
    OpenPr,
    Rerun,
    only,
    only_comment,
    own_head,
    said_in,
    text_at,
)
from worker.gateway.visit import Refuse

# Left out on purpose: secrets, variables, hooks and keys; and an issue's timeline and a comparison with `owner:branch`,
# which show other repositories.
_READS = re.compile(
    r"|/(readme|languages|contributors|tags|labels|milestones|assignees)"
    r"|/(pulls|commits|branches|contents|releases|check-runs|check-suites|statuses|rules/branches)(/.*)?"
    r"|/issues(/\d+(/(comments|labels))?|/comments(/\d+)?)?"
    r"|/compare/[^:]+"
    r"|/git/(ref|refs|matching-refs|commits|trees|blobs|tags)(/.*)?"
    r"|/actions/(runs|jobs|workflows|artifacts)(/.*)?",
    re.ASCII,
)
# GitHub answers these with a redirect to a signed address on another host.
DOWNLOADS = re.compile(r"/actions/((runs/\d+(/attempts/\d+)?|jobs/\d+)/logs|artifacts/\d+/zip)", re.ASCII)
_INLINE_KEYS = ("body", "commit_id", "path", "line", "side", "start_line", "start_side", "in_reply_to", "subject_type")


def path_in_repo(path: str, repo: str) -> str:
    """The rest of a decoded path after /repos/owner/name."""
    segments = path.removeprefix("/").removesuffix("/").split("/")
    if any(segment in ("", ".", "..") or not segment.isprintable() or "\\" in segment for segment in segments):
        raise Refuse(refusals.unreadable("an unusual path"))
    if segments[0] != "repos" or "/".join(segments[1:3]).lower() != repo.lower():
        raise Refuse(refusals.other_repository(repo))
    return "".join(f"/{segment}" for segment in segments[3:])


def check_read(path: str) -> None:
    if not _READS.fullmatch(path):
        raise Refuse(refusals.no_door("GET", path))


def write_actions(method: str, path: str, body: Mapping[str, object], repo: str) -> list[Action]:
    what = f"{method} {path}"
    match method, [int(part) if re.fullmatch(r"[0-9]{1,18}", part) else part for part in path.split("/")[1:]]:
        case "POST", ["pulls"]:
            only(body, ("head", "base", "title", "body", "draft", "maintainer_can_modify"), what)
            return [OpenPr(own_head(text_at(body, "head"), repo))]
        case "PATCH", ["pulls", int(number)]:
            only(body, ("title", "body", "base"), what)
        case ("POST", ["issues", int(number), "comments"]) | (
            "POST",
            ["pulls", int(number), "comments", int(), "replies"],
        ):
            only(body, ("body",), what)
        case "POST", ["pulls", int(number), "comments"]:
            only(body, _INLINE_KEYS, what)
        case "POST", ["pulls", int(number), "reviews"]:
            only(body, ("body", "event", "commit_id", "comments"), what)
            only_comment(body)
        case "POST", ["pulls", int(number), "requested_reviewers"]:
            only(body, ("reviewers", "team_reviewers"), what)
        case "POST", ["actions", "runs" | "jobs" as kind, int(run_or_job), "rerun" | "rerun-failed-jobs"]:
            only(body, ("enable_debug_logging",), what)
            return [Rerun(f"/actions/{kind}/{run_or_job}")]
        case "POST", ["actions", "workflows", workflow, "dispatches"]:
            only(body, ("ref", "inputs", "return_run_details"), what)
            return [Dispatch(str(workflow), text_at(body, "ref"))]
        case _:
            raise Refuse(refusals.action_not_allowed(what))
    return [OnPr(number), *(said_in(body) if method == "POST" else ())]
