"""The engine's knowledge of its runners: which are alive, which chat lives where, and which jobs are out."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from drew.files import write_whole
from drew.paths import Paths
from drew.protocol import Check
from drew.text import count, duration
from engine.temporal.jobs import Assignment, Heartbeat, Job, choose


@dataclass
class Out:
    """A job that the engine is waiting for. The link answers for no other, so a late delivery starts nothing."""

    runner: str
    folder: Path
    transcript: Path
    job: Job | None = None
    stopping: bool = False
    heard_at: float = field(default_factory=time.monotonic)
    news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def claim(self) -> Path:
        return self.folder / "claimed"

    @property
    def result(self) -> Path:
        return self.folder / "result.json"

    @property
    def files(self) -> Path:
        return self.folder / "files"


class Fleet:
    def __init__(self, paths: Paths, lost_after_s: float) -> None:
        self.out: dict[str, Out] = {}
        self._file = paths.root / "placements.json"
        self._lost_after_s = lost_after_s
        self._homes = msgspec.json.decode(self._file.read_bytes(), type=dict[str, str]) if self._file.exists() else {}
        self._heard: dict[str, tuple[Heartbeat, float]] = {}
        self._began_at = time.monotonic()

    def hear(self, beat: Heartbeat) -> Assignment:
        self._heard[beat.name] = beat, time.monotonic()
        for key in self.out.keys() & beat.jobs:
            self.out[key].heard_at = time.monotonic()
        return Assignment(frozenset(chat for chat, home in self._homes.items() if home == beat.name))

    def is_overdue(self, heard_at: float) -> bool:
        return time.monotonic() - heard_at > self._lost_after_s

    def _live(self) -> dict[str, Heartbeat]:
        return {name: beat for name, (beat, at) in self._heard.items() if not self.is_overdue(at)}

    def home_of(self, chat_id: str) -> str:
        """Empty once its runner is lost. After a start of the engine, each runner gets the time to be heard."""
        home = self._homes.get(chat_id, "")
        return "" if self.is_overdue(self._heard[home][1] if home in self._heard else self._began_at) else home

    def free_runner(self, chat_id: str) -> str | None:
        home, live = self.home_of(chat_id), self._live()
        busy = Counter(out.runner for out in self.out.values())
        return None if home and home not in live else choose(live, busy, Counter(self._homes.values()), home)

    def settle(self, chat_id: str, runner: str) -> None:
        """With no `runner`, the chat lives nowhere."""
        homes = {chat: home for chat, home in (self._homes | {chat_id: runner}).items() if home}
        if homes != self._homes:
            write_whole(self._file, msgspec.json.encode(homes))
            self._homes = homes

    def leaving(self) -> set[str]:
        draining = {name for name, beat in self._live().items() if beat.mode == "draining"}
        return {chat for chat, home in self._homes.items() if home in draining} if draining else set()

    def checks(self) -> dict[str, Check]:
        homes, live = Counter(self._homes.values()), self._live()
        checks = {
            "runners": Check(True, f"{len(live)} live") if live else Check(False, "none is live: start `drew runner`")
        }
        for name, (beat, at) in sorted(self._heard.items()):
            load = f"{len(beat.jobs)} of {beat.slots} slots in use, {count(homes[name], 'chat')}"
            if name in live:
                checks[f"runner {name}"] = Check(beat.mode != "broken", f"{beat.mode}, {load}; {beat.detail}")
            elif homes[name] or beat.mode == "open":
                checks[f"runner {name}"] = Check(False, f"not heard from for {duration(time.monotonic() - at)}")
        return checks
