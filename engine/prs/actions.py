"""The two things that the engine itself does on GitHub. Both are safe to repeat after a crash."""

import contextlib
from collections import Counter

from drew.config.schema import Config
from drew.errors import DrewError, Unavailable, cause_of
from drew.events.prs import MergeDecided, ReviewRerequested
from drew.github.snapshot import Comment, Snapshot
from drew.model.chat import Chat
from drew.model.posts.prs import Merged, NotMerged, link_to
from drew.model.posts.turns import ErrorText
from drew.model.prs.watch import Watch
from drew.prs.actions import Merge, Rerequest, next_action
from engine.ports.github import GitHub
from engine.runtime.lanes import ATTEMPTS
from engine.store.ledger import Ledger


class GitHubActions:
    def __init__(self, ledger: Ledger, config: Config, github: GitHub) -> None:
        self._ledger = ledger
        self._config = config
        self._github = github
        self._failed_merges: Counter[str] = Counter()

    async def run(self, chat: Chat, watch: Watch, pr: Snapshot) -> None:
        """For a watch that was just judged on `pr`. What fails for now is tried again with its next snapshot."""
        with contextlib.suppress(Unavailable):
            match next_action(chat, watch, pr, self._config):
                case Merge(approver):
                    await self._merge(chat, watch, pr, approver)
                case NotMerged() as line:
                    self._ledger.apply(MergeDecided(chat.id, watch, line))
                case Rerequest(reviews):
                    await self._rerequest(chat, watch, pr, reviews)

    async def _rerequest(self, chat: Chat, watch: Watch, pr: Snapshot, reviews: list[Comment]) -> None:
        for review in reviews:
            if review.author.login not in pr.requested_reviewers:
                with contextlib.suppress(DrewError):
                    await self._github.request_review(self._config.repo(watch.repo).name, watch.pr, review.author.login)
            self._ledger.apply(ReviewRerequested(chat.id, watch.key, review.id))

    async def _merge(self, chat: Chat, watch: Watch, pr: Snapshot, approver: str) -> None:
        objection = await self._ask_github_to_merge(self._config.repo(watch.repo).name, pr)
        link = link_to(watch)
        result = NotMerged(link, approver, objection) if objection else Merged(link, approver, by_queue=pr.has_queue)
        self._ledger.apply(MergeDecided(chat.id, watch, result))

    async def _ask_github_to_merge(self, repo: str, pr: Snapshot) -> ErrorText | None:
        """Returns GitHub's objection, if it has one."""
        try:
            await self._github.merge(repo, pr)
        except DrewError as error:
            return ErrorText(str(error))
        except Unavailable:
            raise
        except Exception as error:
            # It may have merged all the same, which the next snapshot shows before another attempt is made.
            self._failed_merges[pr.node_id] += 1
            if self._failed_merges[pr.node_id] < ATTEMPTS:
                raise
            del self._failed_merges[pr.node_id]
            return ErrorText(cause_of(error))
        return None
