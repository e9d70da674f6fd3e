"""An issue that a chat has to do with."""

from typing import Literal

from drew.model.prs.pr_key import PrKey
from drew.model.stored import Stored

# It is to be fixed; it was asked about, so that "fix it" would mean it; it was only named; this chat opened it.
IssueRole = Literal["fix", "asked_about", "reference", "opened"]


class ChatIssue(Stored, frozen=True):
    # Issues and pull requests share their repository's numbers.
    key: PrKey
    role: IssueRole
    # The chat's pull request whose description closes it, or 0.
    fixed_by: int = 0
