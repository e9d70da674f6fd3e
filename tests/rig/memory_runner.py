"""A runner that plays the model stand-in's script in the test's own process: no Claude Code, container or checkout.

It can answer, hold, fail, fall back, `Push` and `AskPerson`. A test that needs any other tool belongs on a real runner.
tests/rig/test_memory_runner.py holds it to what the real runners do.
"""

import asyncio
import json
import shutil
import uuid
from dataclasses import dataclass, field

from drew.claude.api_errors import REFUSED_CODE, SPEND_CAP_CODE, with_retry_after
from drew.claude.model_names import fallback_ids, model_id
from drew.claude.prices import cost_usd
from drew.model.question import Ask
from drew.model.turns.turn import Outcome
from drew.model.turns.usage import Usage
from drew.permissions.budgets.model_calls import CallReleased, CallRequest, UsageMetered
from drew.permissions.records import Asking, Pushing, TokenIssued
from drew.turns.spec import TurnSpec
from tests.rig.agent import AskPerson, Push
from tests.standins.model import Fail, Request, Say

MODEL = model_id("opus")
WORST = Usage(MODEL, input=40_000, output=32_000)
IF_LOST = Usage(MODEL, input=20_000, output=5000, estimated=True)


class Unplayable(Exception):
    """The script has a step that only Claude Code can play."""


@dataclass
class Turn:
    spec: TurnSpec
    history: list = field(default_factory=list)
    calls: list[Usage] = field(default_factory=list)
    calls_reported: int = 0
    # The corrections that it was given, by id, and the ids of those that the model has been shown.
    corrections: dict = field(default_factory=dict)
    taken: list = field(default_factory=list)
    is_interrupted: asyncio.Event = field(default_factory=asyncio.Event)
    # Set when the turn is ended from outside.
    ending: str = ""
    is_ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def token_hash(self):
        return f"{self.spec.turn.chat}-{self.spec.turn.number}"

    def end(self, ending):
        self.ending = self.ending or ending
        self.is_ended.set()


class MemoryRunner:
    """It belongs to the world, so turns and sessions outlive an engine, as they do on a real runner."""

    def __init__(self, world):
        self._world = world
        self._authority = None
        self._sessions = {}
        self.turns = {}
        self.standby = []

    def serving(self, authority):
        """Each engine that starts brings its own authority."""
        self._authority = authority
        return self

    async def grant_in(self, chat_id):
        """What the gateway would let the chat's running turn do."""
        [turn] = [turn for key, turn in self.turns.items() if key.chat == chat_id and not turn.ending]
        return await self._authority.grant(turn.token_hash)

    def _checkout(self, chat_id):
        """An empty folder, so that a test sees a workspace come and go in the same way on every runner."""
        return self._world.paths.chat(chat_id) / "checkout"

    async def check(self):
        return "the test's own process"

    def health(self):
        return {}

    def leaving(self):
        return ()

    async def stand_by(self, specs):
        self.standby = list(specs)

    async def start(self, spec):
        if spec.resume and not (spec.was_evicted or self._checkout(spec.turn.chat).exists()):
            return Outcome("no_checkout")
        self._checkout(spec.turn.chat).mkdir(parents=True, exist_ok=True)
        turn = self.turns[spec.turn] = Turn(spec)
        turn.history = self._sessions.setdefault(spec.session_id, [])
        if spec.workspace_use == "copy":
            turn.history = list(turn.history)
        turn.history.append({"role": "user", "content": spec.message})
        await self._authority.record(spec.turn, TokenIssued(turn.token_hash))
        return None

    async def find(self, turn):
        return turn in self.turns

    async def follow(self, turn, folder):
        """The agent acts only while it is followed. The next engine makes it repeat its call, as Claude Code would."""
        running = self.turns.get(turn)
        if running is None:
            return Outcome("lost")
        playing = asyncio.create_task(self._play(running, folder.transcript))
        ended = asyncio.create_task(running.is_ended.wait())
        try:
            await asyncio.wait([playing, ended], return_when=asyncio.FIRST_COMPLETED)
            if playing.done():
                playing.result()
        except Unplayable as error:
            self._world.log.append({"log_level": "error", "event": f"Use a real runner for the step {error}"})
            return Outcome("not_started", detail=str(error))
        finally:
            playing.cancel()
            ended.cancel()
        return Outcome(running.ending)

    async def steer(self, turn, correction):
        running = self.turns.get(turn)
        if running and correction.id not in running.corrections:
            running.corrections[correction.id] = correction
            if correction.interrupts:
                running.is_interrupted.set()

    async def stop(self, turn):
        if turn in self.turns:
            self.turns[turn].end("stopped")

    async def release(self, turn):
        self.turns.pop(turn, None)

    async def discard(self, workspace, scope):
        shutil.rmtree(self._checkout(workspace.chat), ignore_errors=True)
        return ""

    async def export(self, workspace, session_id, saved, folder):
        """There is no work and no session file to put in `folder`."""

    async def sweep(self, is_wanted):
        self.turns = {key: turn for key, turn in self.turns.items() if is_wanted(key.chat)}

    async def _play(self, turn, transcript):
        def write(event):
            with transcript.open("a") as file:
                print(json.dumps(event), file=file)

        if not transcript.stat().st_size:
            write({"type": "system", "subtype": "init"})
        while not turn.ending:
            turn.is_interrupted.clear()
            for correction in list(turn.corrections.values())[len(turn.taken) :]:
                turn.taken.append(correction.id)
                turn.history.append({"role": "user", "content": correction.text})
                write({"type": "user", "message": turn.history[-1]})
            if result := await self._call_model(turn, write):
                used = _totals(turn.calls[turn.calls_reported :])
                turn.calls_reported = len(turn.calls)
                write(
                    {
                        "type": "result",
                        "model_usage_since_last_result": used,
                        "user_message_uuids": turn.taken,
                        **result,
                    }
                )
                if result.get("is_error") or len(turn.taken) == len(turn.corrections):
                    turn.end("exited")

    async def _next_step(self, turn, request):
        """None if a correction interrupts the call."""
        step = asyncio.create_task(self._world.model.step_for(request))
        interrupted = asyncio.create_task(turn.is_interrupted.wait())
        try:
            await asyncio.wait([step, interrupted], return_when=asyncio.FIRST_COMPLETED)
            return step.result() if step.done() else None
        finally:
            step.cancel()
            interrupted.cancel()

    async def _call_model(self, turn, write):
        """One call, and the tool that it asks for. Returns the fields of the result event if that ends the turn."""
        spec, history = turn.spec, turn.history
        model = next(one for one in (MODEL, *fallback_ids("opus")) if one not in self._world.model.refused)
        body = {"model": model, "max_tokens": 32_000, "system": spec.frame, "messages": list(history)}
        request = Request(body, {"X-Claude-Code-Session-Id": spec.session_id})
        call = CallRequest(uuid.uuid4().hex, WORST, IF_LOST)
        while (verdict := await self._authority.reserve(turn.token_hash, call)) == "wait":
            await asyncio.sleep(0.01)
        if verdict != "go":
            code = SPEND_CAP_CODE if verdict == "over_cap" else REFUSED_CODE
            return _failure(Fail(403, "DREW refused this", "permission_error")) | {"api_error_code": code}
        step = await self._next_step(turn, request)
        if step is None:
            await self._authority.record(spec.turn, CallReleased(call.key))
            return None
        if isinstance(step, Fail):
            await self._authority.record(spec.turn, CallReleased(call.key))
            return _failure(step)
        if not _is_playable(step):
            raise Unplayable(step)

        message = self._world.model.answer(request, step)
        turn.calls.append(Usage(model, message["usage"]["input_tokens"], message["usage"]["output_tokens"]))
        await self._authority.record(spec.turn, UsageMetered(call.key, turn.calls[-1]))
        history.append({"role": "assistant", "content": message["content"]})
        write({"type": "assistant", "message": message})
        if cost_usd(turn.calls, {}) >= spec.budget_usd:
            return {"is_error": True, "terminal_reason": "budget_exhausted", "stop_reason": message["stop_reason"]}
        [block] = message["content"]
        if isinstance(step, AskPerson):
            await self._authority.record(spec.turn, Asking(Ask(step.input["question"], tuple(step.input["choices"]))))
            history.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": block["id"]}]})
            return {"result": "", "terminal_reason": "completed"}
        if not isinstance(step, Push):
            return {"result": block["text"], "terminal_reason": "completed"}

        output = {"type": "tool_result", "tool_use_id": block["id"], "content": await self._push(turn, step)}
        history.append({"role": "user", "content": [output]})
        write({"type": "user", "message": history[-1]})
        return None

    async def _push(self, turn, push):
        grant = await self._authority.grant(turn.token_hash)
        if grant is None or grant.capability == "read" or grant.write_set.refusal(push.branch):
            raise Unplayable(f"{push}, which the gateway refuses")
        repo = self._world.repo
        replaced = repo.head(push.branch) or ""
        oid = repo.commit(push.branch, {push.file: "fixed\n"}, f"Change {push.file}")
        await self._authority.record(turn.spec.turn, Pushing(push.branch, oid, replaced))
        return ""


def _is_playable(step):
    if isinstance(step, Say):
        return step.stop_reason == "end_turn" and not step.cache
    return isinstance(step, str | Push | AskPerson)


def _failure(fail):
    wait_s = fail.headers.get("retry-after")
    message = with_retry_after(fail.message, float(wait_s)) if wait_s else fail.message
    return {
        "is_error": True,
        "terminal_reason": "api_error",
        "result": f"API Error: {fail.status} {message}",
        "api_error_status": fail.status,
        "api_error_type": fail.type,
    }


def _totals(calls):
    tokens = {"inputTokens": sum(call.input for call in calls), "outputTokens": sum(call.output for call in calls)}
    return {calls[-1].model: tokens | {"costUSD": cost_usd(calls, {})}} if calls else {}
