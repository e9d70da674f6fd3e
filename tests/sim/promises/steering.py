"""Only a writer's words enter a turn, and a message is let go only by a turn that has seen it."""

import re

from drew.model.access import allows
from drew.model.turns.turn import TurnId
from tests.sim.people import SPEAKERS


def check_entry(witness, run, tag):
    world, spec = witness.world, run.container.spec
    if witness.said[tag].user in SPEAKERS and witness.said[tag].user not in world.ever_writers:
        world.broken(f"{tag}, whose author may not write, entered {run.name}")
    if any(witness.said[own].user in SPEAKERS and witness.said[own].user not in world.ever_writers for own in run.tags):
        world.broken(f"{tag} entered {run.name}, which is a non-writer's turn")
    if spec.visit and spec.visit.is_fork:
        world.broken(f"{tag} entered {run.name}, which runs a fork's code")
    if tag in (*run.tags, *run.entered):
        world.broken(f"{tag} reached {run.name} twice")


def check_grant(witness, run, granted):
    if not allows(run.container.spec.capability, granted.capability):
        witness.world.broken(f"{run.name} may do more than when it started")
    told = [tag for tag in run.entered if witness.said[tag].takes_pushes_away]
    # A ledger from a backup learns of a correction again when it reads the thread, which only a push waits for.
    told = [tag for tag in told if tag not in run.said_before_restore]
    if told and granted.capability == "write":
        witness.world.broken(f"{run.name} may still push, though {told[0]} told it not to")


def check_push(witness, run):
    for said in (witness.said[tag] for tag in run.entered):
        is_forgotten = said.tag in run.said_before_restore and (said.is_deleted or not said.ts)
        if said.takes_pushes_away and not is_forgotten:
            witness.world.broken(f"{run.name} pushed, though {said.tag} told it not to")


def check_turn_ended(witness, before, after):
    """Takes a chat on each side of the commit that settled its turn."""
    runs = [run for run in witness.runs.values() if run.container.spec.turn == TurnId(before.id, before.run.number)]
    kept = (*after.pending, *(after.run.messages if after.run else ()))
    kept += after.restriction.messages if after.restriction else ()
    for message in before.inbox:
        tags = re.findall(r"\bq\d+\b", message.text)[:1]
        if tags and message.id not in {one.id for one in kept}:
            if not any(tags[0] in run.reported for run in runs):
                witness.world.broken(f"{tags[0]} left pending with a turn whose result does not show it")
            for run in runs:
                # From here on, it is held to the promises about the turn's own messages.
                # A restore can end a turn again, which must not count the message twice.
                run.tags = list(dict.fromkeys([*run.tags, *tags]))
                run.final_tags = list(dict.fromkeys([*run.final_tags, *tags]))


def note_second_turns(witness, before, after):
    """A correction that a turn answered before it was routed gets a turn of its own too, if routing shows a need.

    A restore can put back into that state one that had been routed in time. If Slack showed it as done, it still is.
    """
    decided = {one.message_id for one in before.answered_early} - {one.message_id for one in after.answered_early}
    for message in after.pending:
        if message.id in decided and message.id not in witness.ended_for_good:
            tags = re.findall(r"\bq\d+\b", message.text)[:1]
            for run in (run for run in witness.runs.values() if not set(tags).isdisjoint(run.entered)):
                run.tags = [tag for tag in run.tags if tag not in tags]
                run.final_tags = [tag for tag in run.final_tags if tag not in tags]
