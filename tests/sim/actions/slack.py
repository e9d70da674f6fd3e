"""What people do in Slack."""

import asyncio

from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.slack.outgoing.posts import PROGRESS_ID, delivery_id
from tests.sim.actions.github import EXAMPLES, any_pr, open_pr
from tests.sim.actions.registry import action
from tests.sim.memory.router import REQUEST, UNREADABLE
from tests.sim.people import NAMES, SPEAKERS, UNSERVED_CHANNEL, WRITER
from tests.sim.promises.cards import is_card
from tests.sim.pull_requests import CONDITIONS
from tests.sim.witness import Said

_QUESTIONS = ("what does {tag} do?", "why is {tag} slow? \ud83d", "what is {tag} &lt;!here&gt; \x00 \u202e?")
_REQUESTS = ("fix {tag}", f"{{tag}} {REQUEST}", "please add {tag}")
_CORRECTIONS = ("stop, wrong {tag}", "No, thanks {tag}", "wait, don't push; {tag}", f"actually {{tag}} {REQUEST}")
_COMMANDS = ("stop", "stop", "Stop!", "cancel", "status", "help", "stop watching")


def any_thread(world, random):
    """A recent one more often, so that things happen to a chat while it works."""
    threads = dict.fromkeys(said.thread_id for said in world.witness.said.values() if said.ts and said.is_served)
    threads = [thread_id for thread_id in threads if world.has_thread(thread_id)]
    return random.choice([*threads, *threads[-1:] * 2]) if threads else None


async def mention(world, random, tag, text, thread_id, may_be_request=False, user=None, **extra):
    user, slack, text = user or random.choice(SPEAKERS), world.slack, text.format(tag=tag)
    place = f"in thread {thread_id.thread_ts[-10:]}" if thread_id else "in a new thread"
    world.note(f"{NAMES[user]} says {text!a} {place} ({tag})", is_step=True)
    ts = await slack.say(f"<@{slack.bot_user}> {text}", user, thread_id and thread_id.thread_ts, **extra)
    world.witness.said[tag] = Said(tag, user, thread_id or ThreadId(slack.channel, ts), ts, may_be_request, text=text)


def _new_or_old_thread(world, random):
    return any_thread(world, random) if random.random() < 0.55 else None


@action(10)
async def ask(world, random, tag):
    await mention(world, random, tag, random.choice(_QUESTIONS), _new_or_old_thread(world, random))


@action(6)
async def request(world, random, tag):
    await mention(world, random, tag, random.choice(_REQUESTS), _new_or_old_thread(world, random), True)


@action(8)
async def correct(world, random, tag):
    text = random.choice(_CORRECTIONS)
    working = [chat.origin for chat in world.witness.state.chats.values() if chat.run]
    threads = [origin.id for origin in working if isinstance(origin, SlackThread) and world.has_thread(origin.id)]
    await mention(world, random, tag, text, random.choice(threads) if threads else any_thread(world, random), True)
    world.witness.said[tag].takes_pushes_away = "don't push" in text


@action(1)
async def say_what_the_router_cannot_read(world, random, tag):
    await mention(world, random, tag, f"{UNREADABLE} {{tag}}", _new_or_old_thread(world, random))


@action(10)
async def link_a_pr(world, random, tag):
    url = world.github.url(any_pr(world, random, may_open=True))
    is_request = random.random() < 0.85
    text = f"fix {{tag}} in <{url}>" if is_request else f"what does {{tag}} do in <{url}>?"
    await mention(world, random, tag, text, any_thread(world, random) if random.random() < 0.3 else None, is_request)


@action(3)
async def name_an_issue_and_an_example(world, random, tag):
    repo = world.REPOS[0]
    issue = world.github.open_issue(repo, "It is broken", random.choice(["open", "open", "closed"]))
    example = world.github.open_pr(repo, f"{EXAMPLES}{len(world.github.prs) + 1}", **CONDITIONS["red"])
    text = random.choice(["fix {issue} like {example}", "revert {example}", "fix {issue}, see {example} for context"])
    text = text.format(issue=issue, example=random.choice([example, f"<{world.github.url(example)}>"]))
    await mention(world, random, tag, f"{text} ({{tag}})", _new_or_old_thread(world, random), True)


@action(7)
async def name_a_repository(world, random, tag):
    repo = random.choice([*world.REPOS, *world.REPOS, "acme/unknown"])
    text, is_request = random.choice(
        [
            (f"fix the {{tag}} in {repo}", True),
            (f"fix the {{tag}} in <https://github.com/{repo}>", True),
            (f"what does {{tag}} do in {repo}?", False),
            (f"fix the {{tag}}\n&gt; and do it in {repo}", True),
        ]
    )
    await mention(world, random, tag, text, any_thread(world, random) if random.random() < 0.8 else None, is_request)


@action(4)
async def ask_for_comments_only(world, random, tag):
    url = world.github.url(any_pr(world, random, may_open=True))
    await mention(
        world, random, tag, f"review the {{tag}} in <{url}>, don't push", _new_or_old_thread(world, random), True
    )
    world.witness.said[tag].forbids_push = True


@action(2)
async def attach_files(world, random, tag):
    files = [world.slack.add_file(f"{number}.txt", b"log", "text/plain") for number in range(random.choice([1, 2, 11]))]
    await mention(world, random, tag, _QUESTIONS[0], _new_or_old_thread(world, random), files=files)


@action(6)
async def command(world, random, tag):
    await mention(world, random, tag, random.choice(_COMMANDS), any_thread(world, random))


@action(2)
async def chat_without_drew(world, random, tag):
    if thread_id := any_thread(world, random):
        world.note("someone writes in a thread without a mention", is_step=True)
        # After a question, these words would be a request.
        is_asked = any(one.get("thread_ts") == thread_id.thread_ts for one in world.witness.shown_questions.values())
        await world.slack.say(
            "what is new?" if is_asked else "fix everything", random.choice(SPEAKERS), thread_id.thread_ts
        )


@action(3)
async def delete(world, random, tag):
    if recent := [said for said in world.witness.said.values() if said.ts and not said.is_deleted][-2:]:
        said = random.choice(recent)
        world.note(f"{said.tag} is deleted", is_step=True)
        said.is_deleted = True
        await world.slack.delete(said.thread_id.channel, said.ts)


@action(2)
async def delete_a_card(world, random, tag):
    if cards := [post for post in world.slack.posts if is_card(post) and not post.get("deleted")]:
        card = random.choice(cards)
        world.note("a card is deleted", is_step=True)
        world.threads_with_deleted_cards.add(card.get("thread_ts"))
        await world.slack.delete(card["channel"], card["ts"])


@action(2)
async def press_stop(world, random, tag):
    shown = [post for post in world.slack.posts if not post.get("deleted")]
    if buttons := [post for post in shown if delivery_id(post).startswith(PROGRESS_ID) and post.get("blocks")]:
        user = random.choice(SPEAKERS)
        world.note(f"{NAMES[user]} presses Stop", is_step=True)
        await world.slack.click(buttons[-1]["channel"], buttons[-1]["ts"], "stop_turn", user)


@action(1)
async def mention_in_a_channel_that_is_not_served(world, random, tag):
    world.note(f"Alice mentions DREW in a channel that it does not serve ({tag})", is_step=True)
    ts = await world.slack.say(f"<@{world.slack.bot_user}> fix {tag}", WRITER, channel=UNSERVED_CHANNEL)
    world.witness.said[tag] = Said(tag, WRITER, ThreadId(UNSERVED_CHANNEL, ts), ts, is_served=False)


@action(4)
async def see_a_pr_through(world, random, tag):
    """A merge takes several things in a row, which chance alone would seldom bring together."""
    key = open_pr(world, random, "green", updated_at=world.clock() - 3600)
    await mention(world, random, tag, f"fix {{tag}} in <{world.github.url(key)}>", None, may_be_request=True)
    await approve(world, random, tag)


@action(3)
async def approve(world, random, tag):
    world.spawn(_approve_the_next_offer(world, random))


async def _approve_the_next_offer(world, random):
    offers = world.witness.offers
    while not (shown := [one for one in world.slack.posts if delivery_id(one) in offers and not one.get("reactions")]):
        if world.is_calm:
            return
        await asyncio.sleep(5)
    post, user = shown[-1], random.choice(SPEAKERS)
    key, head = offers[delivery_id(post)]
    if random.random() < 0.3:
        world.note(f"a person pushes to {key}", is_step=True)
        world.github.push(key.repo, world.github.prs[key].branch, **CONDITIONS["green"])
    world.note(f"{NAMES[user]} approves {key}", is_step=True)
    # A check mark stays on its post, and counts once its author is a writer again.
    if user in world.ever_writers:
        world.witness.approvals.append((key, head))
    await world.slack.react(post["channel"], post["ts"], "white_check_mark", user)
