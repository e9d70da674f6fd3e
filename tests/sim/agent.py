"""What runs in a container: it calls the model, tries to push, and ends in one of the ways that Claude Code can."""

import asyncio
import contextlib
import re

from drew.claude.api_errors import SPEND_CAP_CODE
from drew.claude.model_names import model_id
from drew.claude.prices import cost_usd
from drew.model.turns.usage import Usage
from tests.sim.gateway import EngineAway, Gateway, TurnRefused
from tests.sim.people import NON_WRITER
from tests.sim.promises import schedules
from tests.sim.pull_requests import CONDITIONS

MODEL = model_id("opus")
CALL = Usage(MODEL, input=40_000, output=2_000)
CALL_USD = cost_usd([CALL], {})

_ODD = "\ud83d <!channel>\n\n| a | |\n|---|---|\n| <!here> | **b** |\n\n"
_GOOD_ENDINGS = {"answer": 12, "long answer": 1, "huge answer": 0.3, "answer with a file": 2, "odd answer": 1}
_BAD_ENDINGS = {"denied": 1, "overloaded": 1.5, "empty": 0.5, "timeout": 0.5, "no result": 0.5, "unreachable": 0.5}
_PARAGRAPH = "All of this is worth a second look. " * 50 + "\n\n"


def tags_in(message):
    """Each simulated message has a tag such as q7. Those in quoted context are not the turn's own."""
    own_lines = "\n".join(line for line in message.splitlines() if not line.startswith(">"))
    return list(dict.fromkeys(re.findall(r"\bq\d+\b", own_lines)))


def pick(random, weights):
    return random.choices(list(weights), list(weights.values()))[0]


class Agent:
    def __init__(self, world, container):
        self._world = world
        self._container = container
        self._spec = container.spec
        self._gateway = Gateway(world, container)
        self._run = world.witness.on_launch(container, tags_in(self._spec.message))
        schedules.check_start(world, self._run)
        self._random = world.random_for(self._run.subject)
        self._calls = []
        self._taken = []

    async def play(self):
        ending = pick(self._random, _GOOD_ENDINGS if self._world.is_calm else _GOOD_ENDINGS | _BAD_ENDINGS)
        if ending == "unreachable":
            self._container.end("unreachable")
            return
        sessions = self._world.host.sessions[self._spec.turn.chat]
        if self._spec.resume and self._spec.session_id not in sessions:
            self._write_result(is_error=True, errors=["No conversation found with this session ID"])
            return
        if self._spec.workspace_use != "copy":
            sessions.add(self._spec.session_id)
            if any(self._world.witness.said[tag].user == NON_WRITER for tag in self._run.tags):
                self._world.host.changed_by_non_writers.add(self._spec.turn.chat)
        self._container.write(type="system", subtype="init")
        try:
            await self._work()
            if wanted := schedules.wanted_by(self._spec):
                await self._gateway.propose(wanted)
            if self._random.random() < 0.4 and not self._world.is_calm:
                choices = self._random.choice([(), *[("Fix it in acme/docs", "Go ahead with #1")] * 4])
                await self._gateway.ask(f"Question of {self._run.name}?", choices)
            self._end(ending)
        except EngineAway:
            self._fail("API Error: Connection error.")
        except TurnRefused:
            self._fail("API Error: 403 Refused", api_error_status=403, api_error_code=SPEND_CAP_CODE)

    async def _work(self):
        for _ in range(self._random.choice([1, 1, 2, 3])):
            at_once = [self._call_model() for _ in range(self._random.choice([1, 1, 1, 5]))]
            for result in await asyncio.gather(*at_once, return_exceptions=True):
                if result:
                    raise result
            self._take_corrections()
        if self._random.random() < 0.1:
            await self._open_issues()
        if self._random.random() < 0.6:
            with contextlib.suppress(TurnRefused, EngineAway):
                await self._change_something()

    def _take_corrections(self):
        """One that comes after the last model call is missed."""
        for correction in list(self._container.corrections.values())[len(self._taken) :]:
            self._taken.append(correction.id)
            for tag in tags_in(correction.text):
                self._world.witness.on_entry(self._container, tag)

    async def _call_model(self):
        duration_s = self._random.choice([0.3] * 8 + [1] * 8 + [6] * 3 + [12])
        for pause_s in (1, 4, None):
            try:
                await self._gateway.call_model(CALL, duration_s)
                self._calls.append(CALL)
                self._say({"type": "tool_use", "id": "tool", "name": "Bash", "input": {"command": "make test"}})
                return
            except EngineAway:
                if pause_s is None:
                    raise
                self._container.write(type="system", subtype="api_retry")
                await asyncio.sleep(pause_s)

    async def _open_issues(self):
        """At once, and often more than a turn may."""
        repo, wanted = self._spec.repo.lower(), self._random.choice([1, 5])
        tries = (self._gateway.open_issue(repo, f"{self._run.name}.{number}") for number in range(wanted))
        opened = (await asyncio.gather(*tries, return_exceptions=True)).count(None)
        if opened > (3 if self._spec.capability == "write" else 0):
            self._world.broken(f"{self._run.name} opened {opened} issues, with the capability {self._spec.capability}")

    async def _change_something(self):
        """It tries whether it may or not, and on other people's branches and other repositories too."""
        new = f"drew/{self._random.choice('ab')}"
        others = [branch for _, branch in self._world.github.heads]
        checkouts = {one.repo.lower(): one.branch for one in (self._spec, *self._spec.further)}
        repo = self._random.choice([*checkouts] * 4 + list(self._world.REPOS))
        branch = self._random.choice([checkouts.get(repo) or new] * 3 + [new, self._random.choice(["main", *others])])
        condition = "green" if self._world.is_calm else self._random.choice(["green", "green", "red", "running"])
        await self._gateway.push(repo, branch, **CONDITIONS[condition])
        if branch == new and self._random.random() < 0.6:
            await asyncio.sleep(0.5)
            await self._gateway.open_pr(repo, branch, **CONDITIONS[condition])

    def _end(self, ending):
        self._run.has_finished = ending != "overloaded"
        match ending:
            case "denied":
                self._fail("API Error: 403 no", api_error_status=403, api_error_type="permission_error")
            case "overloaded":
                self._fail("API Error: 529 Overloaded", api_error_status=529, api_error_type="overloaded_error")
            case "empty":
                self._write_result(result="", terminal_reason="completed")
            case "timeout":
                self._container.end("timeout")
            case "no result":
                self._container.end("exited")
            case _:
                self._answer(ending)

    def _answer(self, ending):
        name = self._run.name
        middle = {"long answer": _PARAGRAPH * 3, "huge answer": _PARAGRAPH * 14, "odd answer": _ODD}
        if ending == "answer with a file":
            self._container.files[f"{name}.txt"] = name.encode()
        text = f"Start of {name}. {middle.get(ending, '')}End of {name}."
        self._say({"type": "text", "text": text})
        self._write_result(result=text, terminal_reason="completed")

    def _say(self, block):
        message_id = f"m{len(self._calls)}"
        self._container.write(type="assistant", message={"id": message_id, "model": MODEL, "content": [block]})

    def _fail(self, text, **fields):
        self._write_result(is_error=True, terminal_reason="api_error", result=text, **fields)

    def _write_result(self, **fields):
        self._run.reported, fields["user_message_uuids"] = list(self._run.entered), self._taken
        count = len(self._calls)
        used = {"inputTokens": count * CALL.input, "outputTokens": count * CALL.output, "costUSD": count * CALL_USD}
        self._container.write(type="result", model_usage_since_last_result={MODEL: used} if count else {}, **fields)
