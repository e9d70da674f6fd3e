from pathlib import Path

from msgspec.structs import replace

from drew.chat import Binding, Message
from drew.config_file import parse_config
from drew.intake import new_chat
from drew.state import empty_state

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
