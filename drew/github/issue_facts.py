"""What GitHub says of an issue, or why it says nothing."""

from typing import Literal

from msgspec import Struct

from drew.model.prs.pr_key import PrKey


class IssueFacts(Struct, frozen=True, kw_only=True):
    key: PrKey
    # "gone": deleted, or the repository has no issues. "hidden": the token may not read issues.
    state: Literal["open", "closed", "moved", "gone", "hidden", "unknown"]
    title: str = ""
    author: str = ""
    # The number is that of a pull request, which GitHub counts as an issue too.
    is_pr: bool = False
    moved_to: PrKey | None = None
