"""A cloud's credential: an API key, or whatever the cloud's own library finds on this machine."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from threading import Thread
from typing import Generic, Protocol, TypeVar

from drew.claude.cloud_errors import CLOCK_SKEW
from drew.model.turns.api_error import ModelErrorCause
from drew.text import one_line

T = TypeVar("T")

# Long enough for a library to try each of its sources.
_PATIENCE_S = 45
_STUCK_S = 300
# A credential that the cloud keeps rejecting must not become a flood of sign-ins.
_FORGET_EVERY_S = 10
_SECRETS_KEPT = 12


class NoCredential(Exception):
    """Its text is the library's, and is not yet fit to show."""

    def __init__(self, message: str, cause: ModelErrorCause) -> None:
        super().__init__(message)
        self.cause = cause


class Credential(Protocol):
    @property
    def secrets(self) -> Collection[str]:
        """What an error might quote."""

    async def headers(self, url: str, body: bytes) -> Mapping[str, str]:
        """What authorises one request. Raises `NoCredential`."""

    def forget(self) -> bool:
        """Called when the cloud has rejected it. Returns whether the next request may have another."""


class ApiKey:
    def __init__(self, key: str, header: str, prefix: str = "") -> None:
        self.secrets = (key,)
        self._headers = {header: prefix + key}

    async def headers(self, url: str, body: bytes) -> Mapping[str, str]:
        return self._headers

    def forget(self) -> bool:
        return False


class LibraryCredential(ABC, Generic[T]):
    """The libraries block, on the network or on a program. So one thread asks, and waiting calls share its answer."""

    def __init__(self, *loggers: str) -> None:
        self.secrets: tuple[str, ...] = ()
        self._fetching: Future[T | NoCredential] | None = None
        self._fetching_since = 0.0
        self._starts_afresh = True
        self._forgot_at = -float(_FORGET_EVERY_S)
        for name in loggers:
            # They log a failed refresh with whatever the token endpoint or the credential program wrote.
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)

    @abstractmethod
    def find(self) -> None:
        """Looks for the credential's source again, and drops any cached token. It may block."""

    @abstractmethod
    def fetch(self) -> T:
        """The current credential, refreshed if it is about to expire. It may block."""

    @abstractmethod
    def sign(self, credential: T, url: str, body: bytes) -> Mapping[str, str]: ...

    @abstractmethod
    def outage_in(self, error: Exception) -> str:
        """The cause, if this error of the library's may pass by itself. Otherwise empty."""

    def words_of(self, error: Exception) -> str:
        return one_line(str(error), 2000) or type(error).__name__

    async def headers(self, url: str, body: bytes) -> Mapping[str, str]:
        is_stuck = self._fetching and not self._fetching.done() and time.monotonic() - self._fetching_since > _STUCK_S
        # A thread that is stuck may hold the library's lock.
        self._starts_afresh |= bool(is_stuck)
        if self._fetching is None or self._fetching.done() or is_stuck:
            self._fetching, self._fetching_since = Future(), time.monotonic()
            # From now on, a caller that gives up cannot cancel it for the others.
            self._fetching.set_running_or_notify_cancel()
            # A daemon, so that a credential program that hangs cannot keep DREW from exiting.
            Thread(target=self._fetch_into, args=(self._fetching,), daemon=True).start()
        try:
            credential = await asyncio.wait_for(asyncio.wrap_future(self._fetching), _PATIENCE_S)
        except TimeoutError:
            raise NoCredential(f"The cloud's sign-in gave no answer in {_PATIENCE_S} s", "unreachable") from None
        if isinstance(credential, NoCredential):
            raise credential
        return self.sign(credential, url, body)

    def forget(self) -> bool:
        if time.monotonic() - self._forgot_at >= _FORGET_EVERY_S:
            self._starts_afresh, self._forgot_at = True, time.monotonic()
        return True

    def remember(self, *secrets: str | None) -> None:
        """Older ones are kept too, for the calls that are still in flight."""
        new = (secret for secret in secrets if secret and secret not in self.secrets)
        self.secrets = (*self.secrets, *new)[-_SECRETS_KEPT:]

    def _fetch_into(self, result: "Future[T | NoCredential]") -> None:
        is_found, self._starts_afresh = not self._starts_afresh, False
        try:
            if not is_found:
                self.find()
                is_found = True
            result.set_result(self.fetch())
        # A library passes on whatever its sources raise: a parser's errors, the system's and its own.
        except Exception as error:
            failure = self._failure(error)
            # A source that is only out of reach is kept. A new search would take the outage for the lack of one.
            self._starts_afresh |= not is_found or failure.cause != "unreachable"
            result.set_result(failure)

    def _failure(self, error: Exception) -> NoCredential:
        if outage := self.outage_in(error):
            return NoCredential(outage, "unreachable")
        message = self.words_of(error)
        return NoCredential(message, "clock_skew" if CLOCK_SKEW.search(message) else "no_credential")
