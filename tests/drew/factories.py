from pathlib import Path

from msgspec.structs import replace

from drew.chat import Binding, Message
from drew.config_file import parse_config
from drew.intake import new_chat
from drew.snapshot import Author, Comment, Review, Snapshot
from drew.state import empty_state
from drew.watch import new_watch

CONFIG = parse_config('[[repos]]\nname = "acme/shop"', Path("/"))
NOW = 1_800_000_000.0


def message(text="hello", author="U1", **changes):
    return Message(id=f"C1:{text}", author=author, text=text, **{"at": NOW, **changes})


def chat(chat_id="A", **changes):
    return replace(
        new_chat(chat_id, message(), "acme/shop", "review", CONFIG, Binding("C1", f"1.{ord(chat_id[0])}")), **changes
    )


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
    return chat(capability="write", watches=(replace(new_watch(1, "b", "https://pr", NOW), **changes),))
