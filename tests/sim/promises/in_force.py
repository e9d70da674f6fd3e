"""Nothing exceeds the config in force."""

import re

from drew.model.front_ends.origin import SlackThread
from drew.model.message import OPERATOR
from tests.sim.people import GITHUB_WRITER

_ABOUT_A_REPOSITORY = re.compile(r"of run\d|/pull/")


def check_launch(witness, run):
    spec = run.container.spec
    _check(witness, witness.chats[spec.turn.chat], f"{run.name} started", spec.capability == "write")


def check_grant(witness, run, granted):
    _check(witness, witness.chats[granted.turn.chat], f"{run.name} got a grant", granted.capability == "write")
    state, chat = witness.state, witness.state.chats[granted.turn.chat]
    if isinstance(chat.origin, SlackThread) and chat.origin.id.channel in state.shared_with_outsiders:
        witness.world.broken(f"{run.name} got a grant in a channel that is known to be shared")
    has_lost_access = any(one.repo == granted.repo.lower() for one in state.github.lost_access)
    if (
        has_lost_access
        and granted.capability != "read"
        and any(one.author == GITHUB_WRITER for one in chat.run.messages)
    ):
        witness.world.broken(f"{run.name} may change something for someone who is known to have lost access")


def check_merge(witness, key):
    watching = [chat for chat in witness.state.chats.values() if chat.watch(key)]
    for chat in watching:
        _check(witness, chat, f"{key} was merged", is_write=True)


def check_post(witness, message):
    lines = message.get("text", "").split("\n") if message.get("bot_id") else ()
    if any(_ABOUT_A_REPOSITORY.search(line) and not _quotes_its_thread(witness, message, line) for line in lines):
        for chat in witness.chats.values():
            if isinstance(chat.origin, SlackThread) and chat.origin.id.thread_ts == message.get("thread_ts"):
                _check(witness, chat, "its repository was spoken of", is_write=False)


def _quotes_its_thread(witness, message, line):
    """The reply to `stop` quotes what people wrote there, which tells its readers nothing new."""
    here = (said for said in witness.said.values() if said.ts and said.thread_id.thread_ts == message.get("thread_ts"))
    written = " ".join(said.text for said in here)
    about = re.findall(r"of run\d|[\w/]*/pull/\d*", line)
    return line.startswith((">", "&gt;")) and all(words in written for words in about)


def _check(witness, chat, what, is_write):
    world = witness.world
    thread_id = chat.origin.id if isinstance(chat.origin, SlackThread) else None
    askers = {said.user for said in witness.said.values() if said.may_be_request and said.thread_id == thread_id}
    if chat.routine in _routines_that_may_write(world.config):
        askers.add(OPERATOR)
    if world.change.suspends(chat, askers) or (is_write and world.change.forbids_writing(chat, askers)):
        world.broken(f"in chat {chat.id[-4:]} {what}, though the config {world.change.words}")


def _routines_that_may_write(config):
    """Their runs are on the operator's word, whoever the writers are."""
    tables = {"schedule": config.schedules, "trigger": config.triggers}
    return {f"{kind}:{one.name}" for kind in tables for one in tables[kind] if one.capability == "write"}
