"""What each kind of turn's set-up is given, and what it leaves. No sandbox is started."""

import asyncio
import json
import time
from unittest.mock import AsyncMock, Mock

import pytest
from msgspec.structs import replace

from drew.config.schema import DEFAULT_PROFILE, Profile, Repo
from drew.environments.messages import Request, Working
from drew.environments.plan import Plan, Step
from drew.model.prs.watch import PrToReview
from drew.model.turns.turn import TurnId
from drew.permissions.grant import Grant
from drew.permissions.records import SubmoduleRead
from drew.turns.spec import FurtherRepo, TurnSpec
from tests.drew.factories import CONFIG
from tests.rig.waiting import until
from worker.environments import desk
from worker.environments.commits import Commits, Planned
from worker.environments.runs import Result, Runs
from worker.gateway.request import GatewayRequest
from worker.image.environment.names import INCOMING, environment_name
from worker.sandbox.workspace import Workspace
from worker.turn.launch import launch_for, write_inputs

SHOP, DOCS = "acme/shop", "acme/docs"
MIRROR = "https://mirror.example/simple"
ENV = {"PIP_INDEX_URL": MIRROR.replace("//", "//me:hunter2@"), "NPM_TOKEN": "hunter2", "DATABASE": "inside"}
PLAN = Plan(inputs=("requirements.txt",), steps=(Step("pip", "pip install"),), setting_prefixes=("PIP_",))
ON_FORK = {"visit": PrToReview(7, "", is_fork=True)}


class Machine:
    """The real desk, builder and store. `script` stands for what runs in a set-up's sandbox."""

    def __init__(self, root):
        self.root, self.launches, self.turns = root, [], {}
        self.script, self.authority = AsyncMock(), AsyncMock()

    def start(self, setup, further_setup=""):
        repos = Repo(name=SHOP, setup=setup), Repo(name=DOCS, setup=further_setup)
        profiles = {DEFAULT_PROFILE: Profile(env=ENV)}
        self.config = replace(CONFIG, audit_dir=str(self.root), repos=repos, profiles=profiles)
        sandbox, gateway = AsyncMock(**{"system.return_value": "image"}), Mock(mirrors={SHOP: None, DOCS: None})
        self.desk = desk.SetupDesk(self.config, sandbox, gateway, self.turns.get, time.time)

    def turn(self, chat, **about):
        turn, workspace = TurnId(chat, 1), Workspace(self.root / "chats" / chat)
        shared = {"turn": turn, "repo": SHOP, "profile": DEFAULT_PROFILE, "capability": "write"}
        spec = TurnSpec(
            **shared, session_id="s", resume=False, frame="", message="", timeout_s=9, budget_usd=1, **about
        )
        write_inputs(spec, workspace, self.config)
        self.turns[turn] = launch_for(spec, workspace, self.config, self.root, self.root, "token")
        outside = {"is_on_fork": "visit" in about, "is_isolated": spec.is_isolated}
        grant = Grant(**shared, **outside, left_usd=1, records_submodule_read=True)
        return GatewayRequest(Mock(), grant, "hash", self.authority)

    async def set_up(self, request, **asked):
        while isinstance(reply := await self.desk._reply(request, Request(id="1", repo=SHOP, **asked)), Working):
            pass
        return reply

    async def run(self, launch, access, job, folder, counted):
        self.launches.append(launch)
        (folder / "out").mkdir(parents=True)
        if "steps" in job:
            for part in (launch.path_env["HOME"] / environment_name(SHOP), launch.workdir / INCOMING):
                part.mkdir(exist_ok=True)
        await self.script(access)
        return Result(is_complete=True)

    def chats_that_read_a_submodule(self):
        return [call.args[0].chat for call in self.authority.record.await_args_list if call.args[1] == SubmoduleRead()]


@pytest.fixture
async def machine(tmp_path, monkeypatch):
    machine, planned = Machine(tmp_path), Planned("c" * 40, PLAN, {"requirements.txt": "blob"}, ("pin",))
    monkeypatch.setattr(Runs, "run", machine.run)
    monkeypatch.setattr(Commits, "of_default_branch", AsyncMock(return_value=planned))
    yield machine
    await machine.desk.close()


EDITED = {"changed": ("requirements.txt",), "edits": {"requirements.txt": b"more"}}


@pytest.mark.parametrize(
    ("setup", "about"),
    [
        ("auto", {}),
        ("auto", ON_FORK),
        ("auto", {"is_public": True}),
        ("auto", {"is_sealed": True}),
        ("auto", {"is_isolated": True}),
        ("make", {"is_public": True}),
        ("make", {"is_sealed": True}),
    ],
)
async def test_a_set_up_has_the_operators_registry_but_not_its_login_or_other_variables(machine, setup, about):
    machine.start(setup)
    assert not (await machine.set_up(machine.turn("A", **about))).error
    [launch] = machine.launches
    assert {name: launch.env[name] for name in ENV if name in launch.env} == {"PIP_INDEX_URL": MIRROR}


@pytest.mark.parametrize(("further_setup", "has_login"), [("auto", False), ("make", True)])
async def test_logins_go_if_any_repository_of_the_turn_is_set_up_automatically(machine, further_setup, has_login):
    machine.start("make", further_setup)
    await machine.set_up(machine.turn("A", further=(FurtherRepo(DOCS),)))
    launches = [*machine.turns.values(), *machine.launches]
    assert ["hunter2" in json.dumps(launch.env) for launch in launches] == [has_login, has_login]


@pytest.mark.parametrize("about", [ON_FORK, {"is_isolated": True}])
async def test_a_command_does_not_run_on_an_outsiders_code_even_if_the_turn_asks(machine, about):
    machine.start("make")
    assert not (await machine.set_up(machine.turn("A", **about))).error
    assert machine.launches == [] and [turn.env["DREW_SETUP"] for turn in machine.turns.values()] == [""]


@pytest.mark.parametrize("is_read", [True, False])
async def test_a_private_submodule_counts_for_every_chat_that_gets_what_was_built_from_it(machine, is_read):
    async def read(access):
        # Only the default branch's build reads it. The third chat's own is made over a copy of that.
        if is_read and len(machine.launches) == 1:
            await access.note_private_submodule()

    machine.start("auto")
    machine.script = read
    for chat, asked in (("A", {}), ("B", {}), ("C", EDITED)):
        assert (await machine.set_up(machine.turn(chat), **asked)).incoming
    assert len(machine.launches) == 2 and machine.chats_that_read_a_submodule() == (["A", "B", "C"] if is_read else [])


async def test_a_commands_read_is_recorded_for_its_chat_before_it_is_served(machine):
    recorded = []

    async def read(access):
        await access.note_private_submodule()
        recorded.extend(machine.chats_that_read_a_submodule())

    machine.start("make")
    machine.script = read
    await machine.set_up(machine.turn("A"))
    assert recorded == ["A"]


@pytest.mark.parametrize("setup", ["auto", "make"])
async def test_a_set_up_that_is_stopped_leaves_no_folder(machine, setup):
    def folders():
        return [*machine.root.glob("environments/*/*/work/*"), *machine.root.glob("chats/*/live/setup-*")]

    async def hang_for_the_chat(access):
        if access.grant.turn.chat == "A-setup":
            has_begun.set()
            await asyncio.Event().wait()

    machine.start(setup)
    has_begun, machine.script, request = asyncio.Event(), hang_for_the_chat, machine.turn("A")
    asking = asyncio.create_task(machine.desk._reply(request, Request(id="1", repo=SHOP, **EDITED)))
    await has_begun.wait()
    assert folders()
    await machine.desk.end_turn(request.grant.turn)
    await asking
    await until(lambda: not folders())
