"""Containers as tasks that outlive the engine, and the runner that starts and follows them."""

import asyncio
import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field

from drew.model.turns.turn import Outcome
from drew.permissions.records import TokenIssued
from drew.turns.spec import TurnSpec


@dataclass(eq=False)
class Container:
    spec: TurnSpec
    token_hash: str
    transcript: list[bytes] = field(default_factory=list)
    # What the agent left in its outbox folder, by name.
    files: dict[str, bytes] = field(default_factory=dict)
    # By id.
    corrections: dict = field(default_factory=dict)
    ending: str = ""
    # It has no grant, and could not be stopped or is unknown to a restored ledger. A runner removes it first.
    is_orphan: bool = False
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    agent: asyncio.Task | None = None
    # The gateway's tasks for it.
    requests: list[asyncio.Task] = field(default_factory=list)

    def write(self, **event):
        self.transcript.append(json.dumps(event).encode() + b"\n")

    def end(self, ending):
        self.ending = self.ending or ending
        self.ended.set()
        self.agent.cancel()


class MemoryHost:
    """The machine that runs turns. `play` starts a container's agent as a task that no engine owns."""

    def __init__(self, play, on_discard=lambda chat_id: None, on_stand_by=lambda specs: None):
        self._play = play
        self.on_discard = on_discard
        self.on_stand_by = on_stand_by
        self._tokens = itertools.count(1)
        # Running, or ended and not removed yet.
        self.containers = []
        # By chat, the turn for which a container waits. They end with their engine.
        self.waiting = {}
        # The ids of the chats that have a checkout.
        self.checkouts = set()
        # For each chat, the ids of the sessions that Claude Code has stored.
        self.sessions = defaultdict(set)
        # The ids of the chats in whose own workspace a turn has run for someone who may not write.
        self.changed_by_non_writers = set()

    def new_token_hash(self):
        return f"token-{next(self._tokens)}"

    def launch(self, spec, token_hash):
        container = Container(spec, token_hash)
        self.checkouts.add(spec.turn.chat)
        self.containers.append(container)
        container.agent = self._play(container)
        container.agent.add_done_callback(lambda _: container.end("exited"))

    def find(self, turn):
        return next((one for one in self.containers if one.spec.turn == turn), None)

    def running(self, chat_id=None):
        return [one for one in self.containers if not one.ending and chat_id in (None, one.spec.turn.chat)]

    def delete(self, chat_id, with_sessions):
        self.checkouts.discard(chat_id)
        if with_sessions:
            self.sessions.pop(chat_id, None)
            self.changed_by_non_writers.discard(chat_id)

    def remove(self, is_unwanted):
        for container in list(filter(is_unwanted, self.containers)):
            container.end("lost")
            self.containers.remove(container)


class MemoryRunner:
    def __init__(self, host, authority):
        self._host = host
        self._authority = authority
        self._asked_for = ()
        host.waiting = {}

    async def check(self):
        return "memory"

    def health(self):
        return {}

    def leaving(self):
        return ()

    async def stand_by(self, specs):
        self._host.on_stand_by(specs)
        new, self._asked_for = [spec for spec in specs if spec not in self._asked_for], specs
        waiting = self._host.waiting = {chat: spec for chat, spec in self._host.waiting.items() if spec in specs}
        busy = {one.spec.turn.chat for one in self._host.containers}
        waiting |= {spec.turn.chat: spec for spec in new if spec.turn.chat in self._host.checkouts - busy}

    async def start(self, spec):
        self._host.waiting.pop(spec.turn.chat, None)
        if spec.resume and not spec.was_evicted and spec.turn.chat not in self._host.checkouts:
            return Outcome("no_checkout")
        # A real runner would also remove a known container that still runs. Here it stays, and breaks a promise.
        self._host.remove(lambda one: one.spec.turn.chat == spec.turn.chat and (one.ending or one.is_orphan))
        if spec.workspace_use == "afresh":
            self._host.delete(spec.turn.chat, with_sessions=True)
        token_hash = self._host.new_token_hash()
        await self._authority.record(spec.turn, TokenIssued(token_hash))
        self._host.launch(spec, token_hash)
        return None

    async def find(self, turn):
        return self._host.find(turn) is not None

    async def follow(self, turn, folder):
        if not (container := self._host.find(turn)):
            return Outcome("lost")
        await container.ended.wait()
        if unfinished := [request for request in container.requests if not request.done()]:
            await asyncio.wait(unfinished)
        with folder.transcript.open("ab") as copy:
            copy.write(b"".join(container.transcript)[copy.tell() :])
        for name, content in container.files.items():
            folder.files.mkdir(exist_ok=True)
            (folder.files / name).write_bytes(content)
        return Outcome(container.ending, files=tuple(container.files))

    async def steer(self, turn, correction):
        if container := self._host.find(turn):
            container.corrections.setdefault(correction.id, correction)

    async def stop(self, turn):
        for container in self._host.running(turn.chat):
            container.end("stopped")

    async def release(self, turn):
        self._host.waiting.pop(turn.chat, None)
        self._host.remove(lambda one: one.spec.turn.chat == turn.chat)

    async def discard(self, workspace, scope):
        self._host.waiting.pop(workspace.chat, None)
        self._host.remove(lambda one: one.spec.turn.chat == workspace.chat and (one.ending or one.is_orphan))
        self._host.on_discard(workspace.chat)
        self._host.delete(workspace.chat, with_sessions=scope == "workspace")
        return ""

    async def export(self, workspace, session_id, saved, folder):
        """There is no work and no session file to put in `folder`."""

    async def sweep(self, is_wanted):
        self._host.remove(lambda one: not is_wanted(one.spec.turn.chat))
