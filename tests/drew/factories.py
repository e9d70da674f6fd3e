from pathlib import Path

from msgspec.structs import replace

from drew.chats.inbox import new_chat
from drew.config.loading import parse_config
from drew.config.schema import Slack
from drew.events.apply import apply
from drew.github.snapshot import Author, Comment, Review, Snapshot
from drew.model.chat import with_work
from drew.model.front_ends.origin import SlackThread, ThreadId
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.prs.watch import new_watch
from drew.model.state import empty_state
from drew.slack.outgoing.posts import parts_of
from drew.wording.prs.watches import phase_words
from drew.wording.text import plain

CONFIG = replace(parse_config('[[repos]]\nname = "acme/shop"', Path("/")), slack=Slack(channels=("C1",)))
NOW = 1_800_000_000.0
PR = PrKey("acme/shop", 1)


def message(text="hello", author="U1", **changes):
    return Message(id=f"C1:{text}", author=author, text=text, **{"at": NOW, **changes})


def chat(chat_id="A", repo="acme/shop", watches=(), spent_usd=0, **changes):
    made = new_chat(chat_id, message(), SlackThread(ThreadId("C1", f"1.{ord(chat_id[0])}")), repo, "review", CONFIG)
    made = with_work(made, watches=tuple(replace(watch, repo=repo) for watch in watches))
    return replace(made, **{"budget": replace(made.budget, spent_usd=spent_usd), **changes})


def said(chat):
    """Its posts as Slack would show them, without their footers."""
    posts = (replace(post, watched=None) for post in chat.outbox.posts)
    return [part.mrkdwn for post in posts for part in parts_of(post, chat.id)]


def state(*chats, **changes):
    return replace(empty_state(), chats={chat.id: chat for chat in chats}, **changes)


BOB = Author("bob", can_write=True)


def snapshot(**changes):
    """A PR that has long been ready to merge."""
    old = NOW - 9999
    ready = Snapshot(
        number=1,
        node_id="N",
        state="open",
        author=Author("alice", can_write=True),
        branch="b",
        head="h1",
        committed_at=old,
        updated_at=old,
        base="main",
    )
    return replace(ready, **changes)


def comment(body="Why?", author=BOB, **changes):
    return Comment(id=body, author=author, body=body, **{"at": NOW - 50, **changes})


def review(state, body="", commit="h1", **changes):
    return Review(comment=comment(body, **changes), state=state, commit=commit)


def watching(**changes):
    return chat(capability="write", watches=(replace(new_watch(PR, "b", "https://pr", NOW), **changes),))


def after(before, *events, now=NOW, config=CONFIG):
    """The state that the events lead to."""
    for event in events:
        before = apply(before, event, config, now).state
    return before


def meanings(chat):
    return [post.content for post in chat.outbox.posts]


def reason(watch):
    """Why it is in its phase, in words."""
    return plain(phase_words(watch.detail))
