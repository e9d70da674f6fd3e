"""GitHub's API through PyGithub, which blocks and is not thread-safe: it gets its own threads, each with a client."""

import asyncio
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from drew.errors import DrewError, Unavailable
from drew.github.responses import (
    ApiResponse,
    is_hourly_limit_reached,
    is_rate_limited,
    lockout_advice,
    rate_limit_wait_s,
)
from drew.permissions.budgets.github_budget import HourlyBudget, budget_in, lowest_budget
from drew.text import well_formed_json
from drew.wording import github as wording
from worker.network.connection_errors import unreachable

if TYPE_CHECKING:
    from github.Requester import Requester

Json = dict[str, Any]


# GitHub sends a write to a renamed repository on with 307, and a read with 301, which PyGithub follows itself.
_MOST_REDIRECTS = 3
_LONGEST_SLEEP_S = 2
_NOT_JSON = object()
NOT_MODIFIED = 304


class GitHubRefused(DrewError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status = status


class RateLimited(Unavailable):
    """Unlike after other outages, it is certain that GitHub did not carry out the request."""

    def __init__(self, retry_after_s: float) -> None:
        super().__init__(wording.RATE_LIMITED, retry_after_s)


@dataclass(frozen=True)
class _Pause:
    until: float = 0
    limits_in_a_row: int = 0


def graphql_url(api_url: str) -> str:
    return api_url.removesuffix("/v3") + "/graphql"


class GitHubApi:
    def __init__(self, api_url: str, clock: Callable[[], float] = time.time) -> None:
        self.url = api_url
        # How far GitHub's clock was ahead of this machine's in its last answer.
        self.skew_s = 0.0
        self._clock = clock
        self._pauses: dict[str, _Pause] = {}
        # By resource. The time of its reset tells one installation's budget from another's.
        self._budgets: dict[str, dict[float, HourlyBudget]] = {}
        self._executor = ThreadPoolExecutor(max_workers=16, thread_name_prefix="github")
        self._thread = threading.local()
        self._requesters: list[Requester] = []

    def now(self) -> float:
        """The time by GitHub's clock."""
        return self._clock() + self.skew_s

    def budgets(self) -> dict[str, HourlyBudget]:
        """The lowest for each resource, as GitHub's last answers gave them."""
        return {resource: lowest_budget(known.values(), self.now()) for resource, known in self._budgets.items()}

    def _note_budget(self, resource: str, budget: HourlyBudget) -> None:
        running = {at: one for at, one in self._budgets.get(resource, {}).items() if at > self.now()}
        self._budgets[resource] = running | {budget.reset_at: budget}

    async def request(
        self, token: str, method: str, path: str, body: Json | None = None, etag: str = "", owner: str = ""
    ) -> ApiResponse:
        """Raises `Unavailable` for an outage, `GitHubRefused` for a refused request, `DrewError` for a lockout.

        `owner` is the account that a lockout's message names.
        """
        await self._wait_out_pause(token)
        answer = await self._follow_redirects(token, method, path, body, etag)
        if answer.sent_at is not None:
            self.skew_s = answer.sent_at - self._clock()
        if token and (found := budget_in(answer.headers)):
            self._note_budget(*found)
        if is_rate_limited(answer):
            raise RateLimited(self._begin_pause(token, answer))
        if answer.status >= 500:
            raise Unavailable(f"GitHub answered {answer.status}.")
        # An answer that was already on its way does not end a pause.
        if token in self._pauses and self._pauses[token].until <= self._clock():
            del self._pauses[token]
        # A firewall's 403 or 404 must not be taken to mean that something on GitHub is hidden or missing.
        if answer.body is _NOT_JSON:
            raise Unavailable(wording.not_the_api(self.url, answer.status))
        if cause := lockout_advice(answer, owner):
            raise DrewError(cause)
        if answer.status >= 400:
            raise GitHubRefused(answer.status, answer.error_message)
        return answer

    async def _wait_out_pause(self, token: str) -> None:
        """GitHub may ban a client that goes on after a secondary limit."""
        wait_s = self._pauses.get(token, _Pause()).until - self._clock()
        if wait_s > _LONGEST_SLEEP_S:
            raise RateLimited(wait_s)
        if wait_s > 0:
            await asyncio.sleep(wait_s)

    def _begin_pause(self, token: str, answer: ApiResponse) -> float:
        pause = self._pauses.get(token, _Pause())
        # Requests that were under way together meet one limit, not one each.
        limits_before = pause.limits_in_a_row - 1 if pause.until > self._clock() else pause.limits_in_a_row
        wait_s = rate_limit_wait_s(answer, self.now(), limits_before)
        # REST and GraphQL each have a budget of their own, so using up one does not pause the token.
        if not is_hourly_limit_reached(answer):
            self._pauses[token] = _Pause(self._clock() + wait_s, limits_before + 1)
        return wait_s

    async def _follow_redirects(self, token: str, method: str, path: str, body: Json | None, etag: str) -> ApiResponse:
        loop = asyncio.get_running_loop()
        for _ in range(_MOST_REDIRECTS):
            answer = await loop.run_in_executor(self._executor, self._send, token, method, path, body, etag)
            if answer.status == NOT_MODIFIED or not 300 <= answer.status < 400:
                return answer
            # A log is behind a signed address, which the caller fetches without the token.
            if answer.status == 302 and path.endswith("/logs"):
                return ApiResponse(answer.status, answer.headers, None)
            path = answer.headers.get("location", "")
            if not path.startswith(f"{self.url}/"):
                break
        raise GitHubRefused(answer.status, wording.foreign_redirect(self.url))

    def _send(self, token: str, method: str, path: str, body: Json | None, etag: str) -> ApiResponse:
        # Imported here: it takes a quarter of a second, which a command that never calls GitHub should not pay.
        from github import Github

        from worker.network.client_routes import route_pygithub

        if not hasattr(self._thread, "requester"):
            # Its own retry repeats writes, and sleeps through rate limits.
            client = Github(base_url=self.url, retry=None, seconds_between_requests=None, seconds_between_writes=None)
            route_pygithub(client.requester)
            self._thread.requester = client.requester
            self._requesters.append(client.requester)
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        sent |= {"If-None-Match": etag} if etag else {}
        try:
            status, headers, text = self._thread.requester.requestJson(method, path, headers=sent, input=body)
        except OSError as error:
            raise unreachable("GitHub", self.url, error) from None
        except (AssertionError, RuntimeError):
            raise GitHubRefused(301, wording.foreign_redirect(self.url)) from None
        try:
            return ApiResponse(status, headers, json.loads(well_formed_json(text.encode())) if text else None)
        except ValueError:
            return ApiResponse(status, headers, _NOT_JSON)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        for requester in self._requesters:
            requester.close()
