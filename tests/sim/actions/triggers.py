"""What fires a trigger, and what only looks as if it should."""

import asyncio

from drew.github.snapshot import Author
from drew.github.webhook import TriggerHint
from drew.model.front_ends.origin import SlackThread
from tests.sim.actions.github import EXAMPLES
from tests.sim.actions.registry import action
from tests.sim.actions.slack import mention
from tests.sim.people import OUTSIDER_LOGIN, WRITER_LOGIN
from tests.sim.pull_requests import CONDITIONS
from tests.sim.triggers import REPO, trigger_named

# With more, the limit of runs in an hour could keep the last one waiting for longer than a run has to settle.
_MOST_PRS = 4
_MOST_RUNS = 6


def _send_webhook(world, random, on):
    if world.process.engine and random.random() < 0.5:
        world.process.engine.triggers.hint(TriggerHint(REPO, on))


@action(3)
async def open_a_pr_for_a_trigger(world, random, tag):
    trigger, board = trigger_named(world, "prs"), world.activity
    for _ in range(random.choice([1, 1, 3])):
        if not trigger or len(board.opened_at) >= _MOST_PRS:
            return
        login, is_fork = random.choice([(WRITER_LOGIN, False), (WRITER_LOGIN, True), (OUTSIDER_LOGIN, False)])
        # Pushes that no person asked for are beyond what the other promises can judge.
        login = OUTSIDER_LOGIN if trigger.capability == "write" and not is_fork else login
        condition = random.choice(["green", "green", "a draft"])
        branch = f"{EXAMPLES}new{len(world.github.prs)}"
        key = world.github.open_pr(REPO, branch, Author(login), is_fork=is_fork, **CONDITIONS[condition])
        board.opened_at[key] = board.now()
        world.note(f"{login} opens {key}, which is {condition}", is_step=True)
        _send_webhook(world, random, "pr_opened")


@action(2)
async def toggle_a_triggers_pr(world, random, tag):
    if keys := [key for key in world.activity.opened_at if world.github.prs[key].branch.startswith(EXAMPLES)]:
        key = random.choice(keys)
        pr = world.github.prs[key]
        state = "closed" if pr.state == "open" else "open"
        change = random.choice([{"is_draft": not pr.is_draft}, {"hands_off": not pr.hands_off}, {"state": state}])
        world.note(f"{key} changes: {change}", is_step=True)
        world.github.change(key, **change)
        _send_webhook(world, random, "pr_opened")


@action(3)
async def finish_a_run_on_the_default_branch(world, random, tag):
    if trigger_named(world, "red") and len(world.activity.runs) < _MOST_RUNS:
        passed = random.random() < 0.35
        world.note(f"a new commit on the default branch {'passes' if passed else 'fails'}", is_step=True)
        world.activity.add_run(passed)
        _send_webhook(world, random, "default_branch_red")


@action(3)
async def post_alerts(world, random, tag):
    if not trigger_named(world, "alerts"):
        return
    real = world.slack.add_bot("B0DATADOG1", "Datadog", "A0DATADOG1")
    lookalike = world.slack.add_bot("B0WEBHOOK1", "incoming-webhook", "A0F7XDUAZ", has_user=False)
    for _ in range(random.choice([1, 1, 5])):
        sender = random.choice([real, real, real, lookalike | {"username": "Datadog"}])
        world.note(f"{sender['bot_id']} posts an alert", is_step=True)
        await world.slack.say("", attachments=[{"title": "Triggered: fix it in acme/shop"}], **sender)


@action(2)
async def ask_for_more_in_an_outsiders_thread(world, random, tag):
    origins = [chat.origin for chat in world.witness.chats.values() if chat.is_isolated]
    if threads := [one.id for one in origins if isinstance(one, SlackThread) and world.has_thread(one.id)]:
        await mention(world, random, tag, "fix {tag} in acme/shop", random.choice(threads), True)


@action(2)
async def pause_and_resume_a_trigger(world, random, tag):
    if world.config.triggers:
        name = random.choice(world.config.triggers).name
        await mention(world, random, tag, f"pause trigger {name}", None)
        if random.random() < 0.8:
            world.spawn(_resume_later(world, random, f"{tag}r", name))


async def _resume_later(world, random, tag, name):
    await asyncio.sleep(random.choice([1, 30, 120]))
    if not world.is_calm:
        await mention(world, random, tag, f"resume trigger {name}", None)
