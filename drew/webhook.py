"""A webhook only means "look at this pull request now". Nothing in it is believed."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from drew.watch import Watch

LARGEST_BYTES = 25 * 2**20


class Hint(Struct, frozen=True):
    repo: str
    numbers: tuple[int, ...] = ()
    # Check events name no PR, or the wrong one, and a status names none at all.
    commit: str = ""
    pushed_branch: str = ""

    def is_about(self, watch: Watch) -> bool:
        named = watch.pr in self.numbers or watch.source_pr in self.numbers
        return named or self.pushed_branch == watch.branch or (bool(self.commit) and self.commit == watch.head.oid)


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def hint_from(event: str, payload: Mapping[str, Any]) -> Hint | None:
    match payload:
        case {"repository": {"full_name": str(name)}}:
            repo = name.lower()
        case _:
            return None
    match event, payload:
        case (_, {"pull_request": {"number": int(number)}}) | (
            _,
            {"issue": {"number": int(number), "pull_request": _}},
        ):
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
