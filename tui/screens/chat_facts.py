"""A chat in a few lines, for the preview and for the top of its own screen."""

from rich.text import Text

from drew.chat import Chat
from drew.text import count, duration, one_line, usd
from tui import overview
from tui.colours import PHASE_COLOURS
from tui.screens.base import LiveScreen


def chat_facts(screen: LiveScreen, chat: Chat) -> list[Text]:
    tint, now = screen.tint, screen.link.now()
    spent = f"{usd(overview.spend_usd(chat, screen.link.config), chat.spend_estimated)} of {usd(chat.cap_usd)}"
    facts = (overview.requester(chat), chat.repo, chat.capability, count(chat.turns, "turn"), spent, chat.id)
    lines = [
        Text.assemble(tint(*overview.activity(chat, now)), "  ", tint(one_line(chat.title, 200), bold=True)),
        tint(" · ".join(facts), "muted"),
    ]
    needed = overview.attention(chat)
    if needed and not needed[1].startswith("#"):
        lines.append(tint(needed[1], "error"))
    for watch in chat.watches:
        since = f" ({duration(now - watch.phase_since)})" if watch.phase else ""
        number = tint(f"#{watch.pr}", PHASE_COLOURS.get(watch.phase or "", ""), bold=True)
        lines.append(Text.assemble(number, " ", tint(overview.reason(watch)), tint(since, "muted")))
    if chat.pending:
        lines.append(
            tint(f"{count(len(chat.pending), 'message')} queued: {one_line(chat.pending[0].text, 200)}", "warning")
        )
    return lines
