"""The comments and labels by which people ask DREW for something on GitHub."""

import itertools
from dataclasses import dataclass

from drew.github.comments.requests import Candidate, Changed, History, Revision, Subject
from drew.model.front_ends.github import GitHubRequest
from drew.model.prs.pr_key import PrKey
from engine.ports.github_requests import Listed
from tests.sim.people import WRITER_LOGIN


@dataclass
class Asked:
    tag: str
    request: GitHubRequest
    updated_at: float
    revisions: tuple = ()
    is_deleted: bool = False
    # DREW was not listening to its repository, then or before it could answer.
    is_excused: bool = False
    has_reaction: bool = False

    @property
    def counts(self):
        return self.request.login == WRITER_LOGIN and not self.revisions


class RequestBoard:
    """What GitHub holds. Its clock counts whole seconds, and is `skew_s` ahead of the engine's."""

    def __init__(self, github, clock, skew_s):
        self._ids = itertools.count(1)
        self.github = github
        self.now = lambda: int(clock() + skew_s)
        self.asked = {}
        self.writers = {WRITER_LOGIN}

    def add(self, tag, source, place, login, text):
        request = GitHubRequest(
            source=source,
            source_id=next(self._ids),
            place=place,
            login=login,
            text=text,
            written_at=self.now(),
            link="",
        )
        self.asked[request.id] = Asked(tag, request, self.now())
        return self.asked[request.id]

    def edit_into_command(self, asked):
        login, at = asked.request.login, self.now()
        asked.revisions = (Revision(login, at, "A remark."), Revision(login, at, f"/drew {asked.request.text}"))

    def is_pr(self, place):
        return PrKey(place.repo, place.number) in self.github.prs


class MemoryRequests:
    def __init__(self, board, comments):
        self._board = board
        self._comments = comments

    def _shown(self, repo, source, since=0):
        present = (one for one in self._board.asked.values() if not one.is_deleted and one.updated_at >= since)
        return [one for one in present if (one.request.place.repo, one.request.source) == (repo, source)]

    def _at(self, place, source):
        return [Candidate(one.request) for one in self._shown(place.repo, source) if one.request.place == place]

    async def now(self, repo):
        return self._board.now()

    async def comments(self, repo, source, since):
        shown = self._shown(repo, source, since)
        return Listed([Candidate(one.request) for one in shown], max((one.updated_at for one in shown), default=0))

    async def changed(self, repo, since):
        shown = sorted(self._shown(repo, "review", since) + self._shown(repo, "label", since), key=_time_of)
        latest = {one.request.place: one.updated_at for one in shown}
        items = [
            Changed(number=place.number, updated_at=at, is_pr=self._board.is_pr(place), has_label=True)
            for place, at in sorted(latest.items(), key=lambda item: item[1])
        ]
        return Listed(items, max(latest.values(), default=0))

    async def reviews(self, place, since):
        return [one for one in self._at(place, "review") if one.request.written_at >= since]

    async def labellings(self, place):
        return self._at(place, "label")[-1:]

    async def history(self, candidate):
        asked = self._board.asked[candidate.request.id]
        body, published_at = f"/drew {asked.request.text}", asked.request.written_at
        return None if asked.is_deleted else History(body=body, published_at=published_at, revisions=asked.revisions)

    async def writers_among(self, repo, logins):
        if WRITER_LOGIN in logins and WRITER_LOGIN not in self._board.writers:
            # Whatever DREW has not taken yet may now be taken for an outsider's.
            for asked in self._board.asked.values():
                asked.is_excused |= asked.request.place.repo == repo and not asked.has_reaction
        return self._board.writers & set(logins)

    async def subject(self, place):
        is_pr = self._board.is_pr(place)
        link = f"https://github.com/{place.repo}/{'pull' if is_pr else 'issues'}/{place.number}"
        return Subject(is_pr=is_pr, link=link, title="A title")

    async def is_public(self, repo):
        return repo in self._comments.public

    async def is_deleted(self, repo, request_id):
        return self._board.asked[request_id].is_deleted

    async def react(self, request, content):
        self._board.asked[request.id].has_reaction = True


def _time_of(asked):
    return asked.updated_at
