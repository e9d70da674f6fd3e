"""GitHub's API through PyGithub, which blocks and is not thread-safe: it gets its own threads, each with a client."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from drew.errors import DrewError, Unavailable

if TYPE_CHECKING:
    from github.Requester import Requester

Json = dict[str, Any]


class GitHubRefused(DrewError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status = status


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: Any


def graphql_url(api_url: str) -> str:
    return api_url.removesuffix("/v3") + "/graphql"


class GitHubApi:
    def __init__(self, api_url: str, clock: Callable[[], float] = time.time) -> None:
        self.url = api_url
        self._clock = clock
        self._executor = ThreadPoolExecutor(max_workers=4, thread_name_prefix="github")
        self._thread = threading.local()
        self._requesters: list[Requester] = []

    async def request(self, token: str, method: str, path: str, body: Json | None = None) -> Answer:
        """Raises `Unavailable` for what may pass, and `GitHubRefused` for what will not."""
        answer = await asyncio.get_running_loop().run_in_executor(self._executor, self._send, token, method, path, body)
        message = answer.body.get("message", "") if isinstance(answer.body, dict) else ""
        errors = answer.body.get("errors") if isinstance(answer.body, dict) else None
        exhausted = answer.headers.get("x-ratelimit-remaining") == "0" and (answer.status >= 400 or errors)
        if exhausted or answer.status == 429 or "retry-after" in answer.headers or "rate limit" in message:
            raise Unavailable("GitHub is rate-limiting DREW.", self._wait_s(answer.headers, bool(exhausted)))
        if answer.status >= 500:
            raise Unavailable(f"GitHub answered {answer.status}.")
        if answer.status >= 400 or answer.status == 307:
            raise GitHubRefused(answer.status, message)
        return answer

    def _wait_s(self, headers: Mapping[str, str], exhausted: bool) -> float:
        if headers.get("retry-after", "").isdigit():
            return float(headers["retry-after"])
        return max(1, float(headers.get("x-ratelimit-reset", 0)) - self._clock()) if exhausted else 60

    def _send(self, token: str, method: str, path: str, body: Json | None) -> Answer:
        # Imported here: it takes a quarter of a second, which a command that never calls GitHub should not pay.
        from github import Github

        if not hasattr(self._thread, "requester"):
            # Its own retry repeats writes, and sleeps through rate limits.
            client = Github(base_url=self.url, retry=None, seconds_between_requests=None, seconds_between_writes=None)
            self._thread.requester = client.requester
            self._requesters.append(client.requester)
        login = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            status, headers, text = self._thread.requester.requestJson(method, path, headers=login, input=body)
        except OSError as error:
            raise Unavailable(f"GitHub does not answer ({type(error).__name__}).") from None
        except (AssertionError, RuntimeError) as error:
            raise GitHubRefused(301, f"a redirect that DREW does not follow ({error})") from None
        try:
            return Answer(status, headers, json.loads(text) if text else None)
        except ValueError:
            return Answer(status if status >= 300 else 502, headers, None)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        for requester in self._requesters:
            requester.close()
