"""From a post to the Slack messages that show it."""

import functools
import re

from msgspec import Struct
from msgspec.structs import replace

from drew.host.paths import turn_in_chat
from drew.model.message import github_login
from drew.model.posts.post import Post, SlackText
from drew.model.posts.schedules import ScheduleProposed
from drew.model.posts.turns import Answer, EmptyAnswer, File, TurnFailed
from drew.slack.incoming.blocks import blocks_text
from drew.slack.incoming.message import POST_METADATA_TYPE
from drew.slack.outgoing.answers import MOST_MESSAGES, render
from drew.slack.outgoing.buttons import choice_buttons
from drew.slack.outgoing.layout import MOST_BLOCKS_IN_MESSAGE, Shown, in_messages, sections, small_print
from drew.slack.outgoing.proposals import confirm_button
from drew.slack.values import Json
from drew.slack.wire import escape, to_plain
from drew.wording.lines import words_for
from drew.wording.text import Bold, Link, Mention, Quote, Text
from drew.wording.turns.files import LINK_LEFT_OUT, WHOLE_ANSWER, answer_not_posted, line_not_posted, not_uploaded

FOOTER = re.compile(r"^drew: chat=([0-9A-Z]{26}) prs=([\w./#,-]*)\s*\Z", re.MULTILINE)
# An admin can forbid links to Slack's own files, canvases and lists in a channel that is shared with outsiders.
_SHARED_IN_SLACK = re.compile(r"https?://[\w.-]*slack(?:-gov|-files)?\.com/(?:files|docs|canvas|lists)[^\s)]*")
# The start of a progress message's id.
PROGRESS_ID = "progress:"
# The start of a card's id.
CARD_ID = "card:"


class Part(Struct, frozen=True):
    """One Slack message. Slack stores `id` with it."""

    id: str
    mrkdwn: str
    # A file to upload with it, by its path in the chat's folder.
    file: str = ""
    # Slack is to read no markup in it.
    is_plain: bool = False
    # Its chat's receipt, packed. Slack stores that too.
    receipt: str = ""
    # What Slack shows in place of `mrkdwn`. That still says all of it, and is sent alone if Slack refuses these.
    blocks: tuple[Json, ...] = ()
    # For a card, its `CardStamp`, packed. Slack stores that as well.
    stamp: str = ""


def part_showing(part_id: str, shown: Shown, chat_id: str, watched: tuple[int | str, ...] | None) -> Part:
    """Puts the footer in both the text and the blocks."""
    blocks = shown.blocks
    if blocks and watched is not None:
        blocks = (*blocks, small_print(_footer(chat_id, watched)))
    text = with_footer(shown.mrkdwn, chat_id, watched)
    return Part(part_id, text, shown.file, blocks=blocks if len(blocks) <= MOST_BLOCKS_IN_MESSAGE else ())


def parts_of(post: Post, chat_id: str) -> list[Part]:
    if isinstance(post.content, SlackText) and not post.fallback:
        return [Part(post.id, post.content.mrkdwn)]
    if post.fallback == "line":
        # Nothing is rendered, as that may be what failed. The parts that were sent only keep their places.
        messages = [Shown("")] * post.parts_sent + [Shown(_stand_in(post, chat_id))]
    else:
        messages = _with_buttons(_messages(post), post, chat_id)
    parts = []
    for index, shown in enumerate(messages):
        is_plain = post.fallback == "plain" and index == post.parts_sent
        sent = Shown(_as_plain_text(shown.mrkdwn), shown.file) if is_plain else shown
        part = part_showing(f"{post.id}.{index}" if index else post.id, sent, chat_id, post.watched)
        parts.append(replace(part, is_plain=is_plain))
    return parts


def _with_buttons(messages: list[Shown], post: Post, chat_id: str) -> list[Shown]:
    content, last = post.content, messages[-1]
    if isinstance(content, ScheduleProposed):
        buttons = confirm_button(content.proposal)
    elif isinstance(content, Answer) and content.ask and content.ask.choices:
        buttons = choice_buttons(chat_id, content.turn, content.ask)
    else:
        return messages
    blocks = (*(last.blocks or sections(last.mrkdwn)), buttons)
    return [*messages[:-1], replace(last, blocks=blocks)]


def _as_plain_text(mrkdwn: str) -> str:
    return escape(_SHARED_IN_SLACK.sub(LINK_LEFT_OUT, to_plain(mrkdwn)))


def _stand_in(post: Post, chat_id: str) -> str:
    if isinstance(post.content, Answer):
        return escape(answer_not_posted(post.refusal, chat_id, post.content.turn, is_rest=post.parts_sent > 0))
    return escape(line_not_posted(post.refusal))


def metadata_for(part: Part) -> Json:
    receipt = {"receipt": part.receipt} if part.receipt else {}
    stamp = {"stamp": part.stamp} if part.stamp else {}
    return {"event_type": POST_METADATA_TYPE, "event_payload": {"delivery": part.id, **receipt, **stamp}}


def delivery_id(message: Json) -> str:
    """The `Part.id` that is stored with a message in Slack's history. Empty if it has none."""
    return _stored_with(message, "delivery")


def packed_receipt(message: Json) -> str:
    return _stored_with(message, "receipt")


def packed_stamp(message: Json) -> str:
    return _stored_with(message, "stamp")


def _stored_with(message: Json, key: str) -> str:
    return str(((message.get("metadata") or {}).get("event_payload") or {}).get(key, ""))


def with_footer(text: str, chat_id: str, watched: tuple[int | str, ...] | None) -> str:
    """`drew rebuild` makes a write chat from a footer, so an agent must not be able to end a post with one."""
    if watched is None:
        return FOOTER.sub(lambda forged: f"`{forged[0].strip()}`", text)
    return f"{text}\n{_footer(chat_id, watched)}"


def footer_in(message: Json) -> re.Match[str] | None:
    """With blocks, Slack takes the text only for a notification, and does not promise to keep it as it was sent."""
    last_print = [block for block in (message.get("blocks") or [])[-1:] if block.get("type") == "context"]
    return FOOTER.search(message.get("text") or "") or FOOTER.search(blocks_text(last_print))


def _footer(chat_id: str, watched: tuple[int | str, ...]) -> str:
    return f"drew: chat={chat_id} prs={','.join(map(str, watched))}"


def to_mrkdwn(text: Text) -> str:
    match text:
        case str():
            return escape(text)
        case Link():
            return f"<{escape(text.url)}|{escape(text.label)}>"
        case Mention() if login := github_login(text.user):
            return f"{escape(login)} (on GitHub)"
        case Mention():
            return f"<@{text.user}>"
        case Bold():
            return f"*{escape(text.words)}*"
        case Quote():
            return f"> {escape(text.words)}"
        case tuple():
            return "".join(map(to_mrkdwn, text))


def _messages(post: Post) -> list[Shown]:
    match post.content:
        case SlackText(mrkdwn):
            return [Shown(mrkdwn)]
        case Answer() as answer:
            messages = _rendered(answer)
            if len(messages) > MOST_MESSAGES and not post.upload_error:
                return [messages[0], Shown(WHOLE_ANSWER, str(turn_in_chat(answer.turn).long_answer))]
            return list(messages)
        case File(path):
            return [Shown(escape(not_uploaded(path, post.upload_error))) if post.upload_error else Shown("", path)]
        case line:
            return list(map(Shown, in_messages(to_mrkdwn(words_for(line, post.by_operator)))))


# It is asked for again at each part, and a long answer is slow to parse.
@functools.lru_cache(maxsize=32)
def _rendered(answer: Answer) -> tuple[Shown, ...]:
    messages = render(answer.markdown, answer.may_ping)
    return tuple(messages or [Shown(to_mrkdwn(words_for(TurnFailed(EmptyAnswer()))))])
