"""The two things that the engine itself does on GitHub. Both are safe to repeat after a crash."""

import contextlib

from msgspec.structs import replace

from drew import approval
from drew.chat import Chat, with_watch
from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.feedback import Voices, change_requests
from drew.mrkdwn import escape
from drew.snapshot import Snapshot
from drew.text import one_line
from drew.watch import Watch, remembered
from drew.wording import watches as wording
from engine.github import queries
from engine.github.shapes import dig
from engine.ledger import Ledger
from worker.gateway.credentials import Credentials
from worker.pr_lookup import owner_and_name


class Errands:
    def __init__(self, ledger: Ledger, config: Config, github: Credentials) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github

    async def run(self, chat: Chat, watch: Watch, pr: Snapshot) -> None:
        """For a watch that was just judged on `pr`. What fails for now is tried again with its next snapshot."""
        with contextlib.suppress(Unavailable):
            if watch.offer and watch.offer.approved_by:
                await self._merge(chat, watch, pr, watch.offer.approved_by)
            elif (push := chat.pushes.get(watch.branch)) and push.oid == pr.head:
                await self._ask_for_another_look(chat, watch, pr)

    async def _ask_for_another_look(self, chat: Chat, watch: Watch, pr: Snapshot) -> None:
        """A request for changes blocks until its reviewer comes back, and nothing else tells them to."""
        for review in change_requests(pr, Voices(self._config, watch, chat.comment_digests))[1]:
            reviewer = review.comment.author
            if reviewer.is_bot or review.comment.id in watch.rerequested:
                continue
            if reviewer.login not in pr.requested:
                path = f"/repos/{chat.repo}/pulls/{watch.pr}/requested_reviewers"
                with contextlib.suppress(DrewError):
                    await self._github.rest(chat.repo, "POST", path, {"reviewers": [reviewer.login]}, "write")
            chat = self._ledger.state.chats[chat.id]
            if current := chat.watch(watch.pr):
                asked = replace(current, rerequested=remembered(current.rerequested, review.comment.id))
                self._ledger.commit(self._ledger.state.with_chat(with_watch(chat, asked)))

    async def _merge(self, chat: Chat, watch: Watch, pr: Snapshot, approver: str) -> None:
        if self._config.drive.merge != "on_approval":
            why_not = "merging on approval is turned off."
        else:
            why_not = approval.why_not_merge(watch) or await self._ask_github_to_merge(chat.repo, pr)
        line = (
            wording.not_merging(watch, approver, why_not) if why_not else wording.merging(watch, pr.has_queue, approver)
        )
        chat = self._ledger.state.chats[chat.id]
        self._ledger.commit(self._ledger.state.with_chat(approval.answered(chat, chat.watch(watch.pr) or watch, line)))

    async def _ask_github_to_merge(self, repo: str, pr: Snapshot) -> str:
        """GitHub itself checks that the head is still the approved one. Returns its objection."""
        try:
            if pr.has_queue:
                answer = await self._github.graphql(repo, queries.ENQUEUE, "write", id=pr.node_id, head=pr.head)
            else:
                ways = dig(
                    await self._github.graphql(repo, queries.MERGE_METHODS, "read", **owner_and_name(repo)),
                    "data",
                    "repository",
                )
                method = (
                    "SQUASH"
                    if dig(ways, "squashMergeAllowed")
                    else "MERGE"
                    if dig(ways, "mergeCommitAllowed")
                    else "REBASE"
                )
                answer = await self._github.graphql(
                    repo, queries.MERGE, "write", id=pr.node_id, head=pr.head, method=method
                )
        except DrewError as error:
            return escape(str(error))
        return (
            escape(one_line(f"GitHub said: {answer['errors'][0].get('message')}", 300)) if answer.get("errors") else ""
        )
