"""What the operator asks of the engine. A request to an engine that is down is lost, as it would be refused."""

from drew.control import protocol
from drew.model.front_ends.origin import SlackThread
from drew.model.message import OPERATOR
from tests.sim.actions.github import any_pr
from tests.sim.actions.registry import action
from tests.sim.configs import CHANGES, NO_CHANGE
from tests.sim.witness import Said


def _any_chat(world, random):
    return random.choice(list(world.witness.chats.values()) or [None])


def _note_request(world, tag, chat, may_be_request):
    thread_id = chat.origin.id if chat and isinstance(chat.origin, SlackThread) else None
    world.witness.said[tag] = Said(tag, OPERATOR, thread_id, may_be_request=may_be_request)


@action(3)
async def send_a_local_turn(world, random, tag):
    chat, is_request = random.choice([None, _any_chat(world, random)]), random.random() < 0.5
    _note_request(world, tag, chat, is_request)
    text = f"fix {tag}" if is_request else f"what does {tag} do?"
    world.operate(protocol.Send(text, chat.id if chat else "", wait=False))


@action(3)
async def command_a_chat(world, random, tag):
    if chat := _any_chat(world, random):
        world.operate(random.choice([protocol.Stop, protocol.Cancel, protocol.RemoveWatch])(chat.id))


@action(1)
async def add_a_watch(world, random, tag):
    if (chat := _any_chat(world, random)) and (key := any_pr(world, random)):
        _note_request(world, tag, chat, may_be_request=True)
        world.operate(protocol.AddWatch(chat.id, world.github.url(key)))


@action(2)
async def pause_or_resume(world, random, tag):
    world.operate(protocol.Resume() if world.witness.state.paused else protocol.Pause())


@action(1)
async def raise_a_cap(world, random, tag):
    chat = random.choice([None, _any_chat(world, random)])
    world.operate(protocol.RaiseCap(1, chat.id if chat else ""))


@action(1)
async def tick(world, random, tag):
    world.operate(random.choice([protocol.Tick, protocol.GetHealth])())


@action(2)
async def change_the_config(world, random, tag):
    world.change_config(random.choice([*CHANGES, NO_CHANGE]))
