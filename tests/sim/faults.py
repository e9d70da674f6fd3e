"""Where a fault can strike, and what each kind does to the call that it strikes."""

import asyncio
import errno
import inspect
import typing
from collections import Counter
from dataclasses import dataclass
from functools import partial

from drew.errors import DrewError, Unavailable
from drew.events.apply import Event
from engine.ports.comments import Comments
from engine.ports.github import GitHub, PrPoller, RepoNames
from engine.ports.github_activity import GitHubActivity
from engine.ports.github_requests import GitHubRequests
from engine.ports.router import Router
from engine.ports.slack import SlackFiles, SlackRefused, SlackSocket, SlackWorkspace
from engine.ports.store import ChatArchive, DiskSpace
from worker.turn.runner import Runner

CRASHES = ("crash before", "crash after")
# These strike every call of every port, whatever the port promises.
ANYWHERE = ("unforeseen error", "unforeseen error after", *CRASHES)
REMOTE = ("outage", "rate limit", "hang", "slow reply", "lost reply", *ANYWHERE)
REFUSABLE = ("refusal", *REMOTE)

_AFTER_THE_EFFECT = ("unforeseen error after", "crash after", "lost reply", "slow reply")
HANG_S = 240
_SLOW_S = 12


def _calls(port, protocol, **kinds):
    """Read from the protocol, so that a method which is added to a port gets faults with no change here."""
    names = [name for name, member in vars(protocol).items() if inspect.isfunction(member) and name[0] != "_"]
    assert set(kinds) <= set(names), f"{protocol.__name__} no longer has {set(kinds) - set(names)}"
    return {f"{port}.{name}": kinds.get(name, ANYWHERE) for name in names}


def _each(kinds, names):
    return dict.fromkeys(names.split(), kinds)


# Each place, and the kinds of fault that can strike there.
POINTS = {
    **_calls("slack", SlackWorkspace),
    **_calls("files", SlackFiles, **_each(REFUSABLE, "download upload share")),
    **_calls("socket", SlackSocket, **_each(REMOTE, "check")),
    **_calls("router", Router),
    **_calls("github", GitHub, **_each(REMOTE, "opened_by_drew has_branch"), **_each(REFUSABLE, "pr merge")),
    **_calls("comments", Comments, **_each(REMOTE, "conversation is_public may_write"), post=REFUSABLE),
    **dict.fromkeys(_calls("requests", GitHubRequests), REMOTE),
    **_calls("activity", GitHubActivity, **_each(REMOTE, "open_prs changed_prs own_login default_branch")),
    **_calls("names", RepoNames),
    **_calls("poller", PrPoller),
    **_calls("runner", Runner, **_each(REMOTE, "check start find follow stop release sweep"), discard=REFUSABLE),
    **_calls("archive", ChatArchive),
    **_calls("disk", DiskSpace),
    "store.load": ANYWHERE,
    # The real adapters run on top of these, so here they meet the errors that they must sort.
    **_each(REMOTE, "github-api.probe github-api.read slack-api.auth.test slack-api.users.info"),
    **_each(REMOTE, "slack-api.bots.info"),
    **_each(REMOTE, "slack-api.users.conversations slack-api.conversations.info slack-api.chat.delete"),
    **_each(REMOTE, "slack-api.conversations.history slack-api.conversations.replies"),
    **_each(REFUSABLE, "slack-api.chat.postMessage slack-api.chat.update slack-api.reactions.add"),
    **_each(REFUSABLE, "slack-api.conversations.members slack-api.views.publish"),
    "slack-event": ("missed", "duplicate", "late"),
    # A store that raises has stored nothing, so a commit has no error after its effect.
    **{f"commit.{event.__name__}": ("disk error", "unforeseen error", *CRASHES) for event in typing.get_args(Event)},
}
_REMOTE_POINTS = {point for point, kinds in POINTS.items() if "outage" in kinds}


class Unforeseen(Exception):
    """No code in DREW knows this type."""


class Killed(asyncio.CancelledError):
    """The engine's process is gone. Its tasks unwind, and each port that they still call raises this again."""


@dataclass
class Fault:
    point: str
    kind: str
    # It lets this many calls pass, and then strikes this many in a row.
    skip: int = 0
    times: int = 1

    def __str__(self):
        return f"{self.kind} at {self.point}" + (f", {self.times} times" if self.times > 1 else "")


class Faults:
    """Those that are armed and wait for their call. Only one that strikes is counted."""

    def __init__(self, note):
        self._note = note
        self._armed = {}
        self.struck = Counter()

    def arm(self, fault):
        self._armed.setdefault(fault.point, []).append(Fault(fault.point, fault.kind, fault.skip, fault.times))

    def disarm_all(self):
        self._armed.clear()

    def take(self, point):
        """The kind of fault that strikes this call, if any."""
        if not (queue := self._armed.get(point)):
            return None
        fault = queue[0]
        if fault.skip:
            fault.skip -= 1
            return None
        fault.times -= 1
        if not fault.times:
            queue.pop(0)
        return fault.kind

    def count(self, point, kind):
        self.struck[point, kind] += 1
        self._note(f"fault: {kind} at {point}")


class Boundary:
    """What stands between one engine process and the world. Nothing crosses it once the process is dead."""

    def __init__(self, faults, latency_s, kill):
        self._faults = faults
        self._latency_s = latency_s
        self._kill = kill
        self.is_dead = False

    def call(self, point, effect):
        kind = self._take(point)
        if kind and kind not in _AFTER_THE_EFFECT:
            self._strike(point, kind)
        result = effect()
        if kind:
            self._strike(point, kind)
        return result

    async def call_async(self, point, effect):
        is_remote = point in _REMOTE_POINTS
        if is_remote:
            await asyncio.sleep(self._latency_s())
        kind = self._take(point)
        if kind == "hang":
            await asyncio.sleep(HANG_S)
        if kind and kind not in _AFTER_THE_EFFECT:
            self._strike(point, kind)
        result = await effect()
        if kind:
            self._strike(point, kind)
        if is_remote:
            await asyncio.sleep(_SLOW_S if kind else self._latency_s())
        return result

    def _take(self, point):
        if self.is_dead:
            raise Killed
        return self._faults.take(point)

    def _strike(self, point, kind):
        if self.is_dead:
            raise Killed
        self._faults.count(point, kind)
        match kind:
            case "crash before" | "crash after":
                self._kill()
                raise Killed
            case "unforeseen error" | "unforeseen error after":
                raise Unforeseen(f"injected at {point}")
            case "disk error":
                raise OSError(errno.EIO, "Input/output error")
            case "rate limit":
                raise Unavailable("It asks for a pause.", retry_after_s=20)
            case "outage" | "hang" | "lost reply":
                raise Unavailable("It does not answer.")
            case "refusal" if point.startswith(("slack", "files")):
                raise SlackRefused("restricted_action")
            case "refusal":
                raise DrewError("It was refused.")


class FaultyPort:
    """An adapter, each of whose calls crosses the boundary. `attributes` stand in for those of the adapter."""

    def __init__(self, boundary, name, adapter, **attributes):
        vars(self).update(attributes, _boundary=boundary, _name=name, _adapter=adapter)

    def __getattr__(self, name):
        member = getattr(self._adapter, name)
        if not callable(member):
            return member
        cross = self._boundary.call_async if inspect.iscoroutinefunction(member) else self._boundary.call
        point = f"{self._name}.{name}"

        def call(*args, **options):
            return cross(point, partial(member, *args, **options))

        vars(self)[name] = call
        return call
