"""A webhook only means "look at this now". Nothing in it is believed."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from drew.github.comments.slash_command import LABEL, addressed_text
from drew.github.values import dig
from drew.model.prs.watch import Watch
from drew.model.routines.trigger import TriggerKind

LARGEST_BYTES = 25 * 2**20


class Hint(Struct, frozen=True):
    """Which pull requests a webhook may be about."""

    repo: str
    numbers: tuple[int, ...] = ()
    # Check events name no PR, or the wrong one, and a status names none at all.
    commit: str = ""
    pushed_branch: str = ""

    def is_about(self, watch: Watch) -> bool:
        named = watch.pr in self.numbers or watch.source_pr in self.numbers
        return named or self.pushed_branch == watch.branch or (bool(self.commit) and self.commit == watch.head.oid)


class RequestHint(Struct, frozen=True):
    """Someone may have made a request in this repository, or deleted one."""

    repo: str
    login: str


class TriggerHint(Struct, frozen=True):
    """The triggers of this kind in this repository may have something to do."""

    repo: str
    on: TriggerKind


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def hint_from(event: str, payload: Mapping[str, Any], names_by_id: Mapping[int, str] | None = None) -> Hint | None:
    if not (repo := _repo_in(payload, names_by_id)):
        return None
    match event, payload:
        case _, {"pull_request": {"number": int(number)}}:
            return Hint(repo, (number,))
        case _, {"issue": {"number": int(number), "pull_request": _}}:
            return Hint(repo, (number,))
        case ("check_run" | "check_suite" | "workflow_run", {"action": "completed"}):
            match payload.get(event):
                case {"head_sha": str(commit)}:
                    return Hint(repo, commit=commit)
        case "status", {"sha": str(commit), "state": state} if state != "pending":
            return Hint(repo, commit=commit)
        case "push", {"ref": str(ref)}:
            return Hint(repo, pushed_branch=ref.removeprefix("refs/heads/"))
    return None


def request_hint_from(payload: Mapping[str, Any], names_by_id: Mapping[int, str]) -> RequestHint | None:
    match payload:
        case {"action": "labeled", "label": {"name": str(name)}, "sender": {"login": str(login)}, "issue": _}:
            is_for_drew = name.lower() == LABEL
        case {"action": "created" | "deleted", "comment": {"body": str(body), "user": {"login": str(login)}}} | {
            "action": "submitted",
            "review": {"body": str(body), "user": {"login": str(login)}},
        }:
            is_for_drew = addressed_text(body) is not None
        case _:
            return None
    repo = _repo_in(payload, names_by_id)
    return RequestHint(repo, login) if repo and is_for_drew else None


def trigger_hint_from(event: str, payload: Mapping[str, Any], names_by_id: Mapping[int, str]) -> TriggerHint | None:
    repo = _repo_in(payload, names_by_id)
    match event, payload:
        case "pull_request", {"action": "opened" | "reopened" | "ready_for_review" | "unlabeled" | "closed"}:
            return TriggerHint(repo, "pr_opened")
        case "workflow_run" | "check_suite", {"action": "completed"}:
            branches = [dig(payload, event, "head_branch")]
        case "check_run", {"action": "completed", "check_run": {"conclusion": "failure" | "timed_out"}}:
            branches = [dig(payload, event, "check_suite", "head_branch")]
        case "status", {"state": "failure" | "error", "branches": list(listed)}:
            branches = [dig(branch, "name") for branch in listed]
        case _:
            return None
    return TriggerHint(repo, "default_branch_red") if dig(payload, "repository", "default_branch") in branches else None


def _repo_in(payload: Mapping[str, Any], names_by_id: Mapping[int, str] | None) -> str:
    """`names_by_id` has the configured repositories. After a rename, a payload has a name that the config lacks."""
    match payload:
        case {"repository": {"id": int(repo_id)}} if names_by_id and repo_id in names_by_id:
            return names_by_id[repo_id].lower()
        case {"repository": {"full_name": str(name)}}:
            return name.lower()
    return ""
