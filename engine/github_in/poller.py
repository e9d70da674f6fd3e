"""Finds new requests in one repository. A webhook only makes that happen sooner."""

import math
from dataclasses import dataclass, field

from msgspec.structs import replace

from drew.errors import DrewError, Unavailable
from drew.github.comments.requests import Candidate, Changed
from drew.github_in import marks
from drew.github_in.events import ListeningBegan, RequestsRead
from drew.github_in.judging import as_written
from drew.github_in.replies import first_replies, is_awaited
from drew.model.front_ends.github import GitHubRequest, RepoMark, RequestSource
from drew.model.front_ends.origin import GitHubPlace
from drew.text import text_digest
from engine.ports.clock import Clock
from engine.ports.github_requests import GitHubRequests
from engine.runtime.webhook_allowance import WebhookAllowance
from engine.store.ledger import Ledger

_COMMENT_LISTS: tuple[RequestSource, ...] = ("comment", "review_comment")
_CHANGES = "issue"
# Outsiders can stir up any number of pull requests. The rest wait for the next tick.
_FOLLOWED_A_TICK = 20
# A second change in the same second leaves `updated_at` as it is, and GitHub's lists can trail by a moment.
_SETTLES_IN_S = 5
_MOST_WEBHOOK_READS = 20


@dataclass
class _Reading:
    candidates: dict[str, Candidate] = field(default_factory=dict)
    read_up_to: dict[str, float] = field(default_factory=dict)
    followed: dict[int, float] = field(default_factory=dict)
    at: float = 0
    is_whole: bool = True

    def add(self, candidates: list[Candidate]) -> None:
        self.candidates |= {one.request.id: one for one in candidates}


class RepoPoller:
    def __init__(self, repo: str, ledger: Ledger, github: GitHubRequests, clock: Clock) -> None:
        self._repo = repo
        self._ledger = ledger
        self._github = github
        self._clock = clock
        self._started_at = clock()
        # The `updated_at` at which each issue or pull request was last looked into.
        self._followed: dict[int, float] = {}
        # What the last reading judged. The ledger keeps only the last few of a flood.
        self._judged: set[str] = set()
        # Where a list that was too long for one tick goes on.
        self._resume_at: dict[str, float] = {}
        self._writers: set[str] = set()
        self._allowance = WebhookAllowance(_MOST_WEBHOOK_READS)
        self.lacks_issues = False

    def may_hurry(self, login: str) -> bool:
        """Anyone can cause a webhook, so those of people not known to be writers get only so many readings."""
        return login.lower() in self._writers or self._allowance.take(self._clock())

    async def begin(self) -> None:
        """At a first start, everything up to the engine's own start is history."""
        if self._repo in self._ledger.state.github.marks:
            return
        now = await self._github.now(self._repo)
        late_s = self._clock() - self._started_at
        began_at = math.floor(now - late_s)
        history: dict[str, float] = {}
        if late_s < _SETTLES_IN_S:
            reading = await self._read(RepoMark(began_at=began_at))
            history = dict.fromkeys(reading.candidates, now + _SETTLES_IN_S)
        self._ledger.apply(ListeningBegan(self._repo, began_at, history))

    async def poll(self) -> None:
        await self.begin()
        mark = self._ledger.state.github.marks[self._repo]
        reading = await self._read(mark)
        new = [one for key, one in reading.candidates.items() if key not in self._judged and marks.is_new(mark, key)]
        heard, ignored, trouble = await self._judge(new)
        # What could be judged goes on. The cursors wait for the rest.
        read_up_to, is_whole = ({}, False) if trouble else (reading.read_up_to, reading.is_whole)
        self._ledger.apply(RequestsRead(self._repo, heard, ignored, read_up_to, reading.at if is_whole else 0))
        self._judged = (self._judged | {*ignored, *(one.id for one in heard)}) & reading.candidates.keys()
        if trouble:
            raise trouble
        self._resume_at = {} if is_whole else reading.read_up_to
        listed_from = marks.since(mark, _CHANGES) - _SETTLES_IN_S
        self._followed = {key: at for key, at in (self._followed | reading.followed).items() if at >= listed_from}

    def _since(self, mark: RepoMark, listing: str) -> float:
        return self._resume_at.get(listing) or marks.since(mark, listing)

    async def _read(self, mark: RepoMark) -> _Reading:
        reading = _Reading()
        for source in _COMMENT_LISTS:
            listed = await self._github.comments(self._repo, source, self._since(mark, source))
            state = self._ledger.state
            reading.add([one for one in listed.items if not one.request.is_plain or is_awaited(state, one.request)])
            reading.read_up_to[source] = listed.read_up_to
            reading.is_whole &= listed.is_whole
        reading.at = await self._github.now(self._repo)
        changes = await self._github.changed(self._repo, self._since(mark, _CHANGES))
        self.lacks_issues = changes.lacks_issues
        wanted = [one for one in changes.items if one.is_pr or one.has_label]
        due = [one for one in wanted if self._followed.get(one.number) != one.updated_at]
        left = due[_FOLLOWED_A_TICK:]
        for changed in due[:_FOLLOWED_A_TICK]:
            reading.add(await self._look_into(changed, mark))
        settled = (one for one in wanted if one not in left and reading.at - one.updated_at >= _SETTLES_IN_S)
        reading.followed = {one.number: one.updated_at for one in settled}
        reading.read_up_to[_CHANGES] = left[0].updated_at if left else changes.read_up_to
        reading.is_whole &= changes.is_whole and not left
        return reading

    async def _look_into(self, changed: Changed, mark: RepoMark) -> list[Candidate]:
        place = GitHubPlace(self._repo, changed.number)
        # From the beginning: a pull request that keeps changing can wait for its turn while the cursor moves on.
        return await (self._github.reviews(place, mark.began_at) if changed.is_pr else self._github.labellings(place))

    async def _judge(self, new: list[Candidate]) -> tuple[list[GitHubRequest], list[str], Exception | None]:
        """Returns the requests, the ids to ignore, and the error if some could not be judged. Drafts are left."""
        logins = {one.request.login.lower() for one in new}
        writers = await self._github.writers_among(self._repo, logins) if logins else set()
        self._writers = self._writers - logins | writers
        heard, trouble = [], None
        ignored = [one.request.id for one in new if one.request.login.lower() not in writers]
        for candidate in (one for one in new if one.request.login.lower() in writers):
            if candidate.request.source == "label":
                heard.append(candidate.request)
                continue
            try:
                history = await self._github.history(candidate)
            except (DrewError, Unavailable) as error:
                trouble = error
                continue
            if history and not history.published_at:
                continue
            request = history and as_written(candidate.request, history)
            if request and not request.is_plain:
                heard.append(request)
            elif history and request and is_awaited(self._ledger.state, request, history.body):
                heard.append(replace(request, feedback_key=text_digest(f"{candidate.node_id} {history.body}")))
            else:
                ignored.append(candidate.request.id)
        kept = first_replies(heard)
        return kept, ignored + [one.id for one in heard if one not in kept], trouble
