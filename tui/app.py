"""The console: its screens, and the operator's actions."""

import os
from collections.abc import Iterable
from functools import partial

from textual import work
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from drew.control import protocol
from drew.control.protocol import AnyRequest
from drew.errors import DrewError
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubThread, Terminal
from drew.prs.subject import shown_title
from drew.text import count, one_line, printable
from tui.actions import ACTIONS, Selection
from tui.link import Link
from tui.screens.base import LiveScreen
from tui.screens.chat import ChatScreen
from tui.screens.chats import ChatsScreen
from tui.screens.choices import Choices
from tui.screens.composer import Composer
from tui.screens.confirm import Confirm, ConfirmAmount
from tui.screens.health import HealthScreen
from tui.screens.help import HelpScreen
from tui.screens.report import ReportScreen
from tui.screens.routines import RoutinesScreen
from tui.screens.spend import SpendScreen
from tui.screens.watches import WatchesScreen

_REDRAW_S = 0.05
_SCREENS: dict[str, type[LiveScreen]] = {
    "chats": ChatsScreen,
    "watches": WatchesScreen,
    "spend": SpendScreen,
    "health": HealthScreen,
    "schedules": RoutinesScreen,
    "report": ReportScreen,
}


class Console(App[None]):
    TITLE = "DREW"
    CSS_PATH = "console.tcss"
    BINDINGS = [Binding(action.key, action.name, action.label, show=action.in_footer) for action in ACTIONS]

    def __init__(self, link: Link, read_only: bool = False) -> None:
        super().__init__()
        self.link = link
        self.read_only = read_only
        self.theme = os.environ.get("TEXTUAL_THEME", "tokyo-night")
        self._redraw_is_due = False
        self._drafts: dict[str, str] = {}
        for name, screen in _SCREENS.items():
            self.add_mode(name, partial(screen, link, read_only))

    def on_mount(self) -> None:
        self.link.on_change = self._on_change
        self.theme_changed_signal.subscribe(self, lambda _: self._on_change())
        self.run_worker(self.link.run())
        self.switch_mode("chats")

    def _on_change(self) -> None:
        # A busy engine commits many times a second, and one redraw serves them all.
        if not self._redraw_is_due:
            self._redraw_is_due = True
            self.set_timer(_REDRAW_S, self._redraw)

    def _redraw(self) -> None:
        self._redraw_is_due = False
        for screen in self.screen_stack:
            if isinstance(screen, LiveScreen) and screen.is_mounted and screen.is_current:
                screen.redraw()

    @property
    def _selection(self) -> Selection:
        live = (screen for screen in reversed(self.screen_stack) if isinstance(screen, LiveScreen))
        return next((screen.selection() for screen in live), Selection())

    @property
    def _chat(self) -> Chat:
        chat = self._selection.chat
        assert chat
        return chat

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """False hides an action, and None shows it dimmed."""
        known = next((one for one in ACTIONS if one.name == action), None)
        if known is None:
            return True
        if (known.changes_state and self.read_only) or not self._selection.allows(known):
            return False
        return None if known.changes_state and not self.link.connected else True

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for action in ACTIONS:
            if self.check_action(action.name, ()):
                yield SystemCommand(action.label, action.help, partial(self.run_action, action.name))
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)

    def action_show(self, name: str) -> None:
        while isinstance(self.screen, ChatScreen):
            self.pop_screen()
        self.switch_mode(name)

    def action_help(self) -> None:
        self.push_screen(HelpScreen(self.read_only))

    async def _perform(self, request: AnyRequest) -> object:
        """Sends the request, and shows its reply or its error."""
        try:
            result = await self.link.call(request)
        except DrewError as failure:
            self.notify(printable(str(failure)), title="Failed", severity="error", markup=False, timeout=10)
            return None
        self.notify(printable(result) if isinstance(result, str) else "Sent.", title="Done", markup=False)
        return result

    @work
    async def _confirm(self, question: str, detail: str, request: AnyRequest) -> None:
        if await self.push_screen_wait(Confirm(question, detail)):
            await self._perform(request)

    def action_stop(self) -> None:
        dropped = f" Drops {count(len(self._chat.pending), 'waiting message')}." if self._chat.pending else ""
        detail = f"The session and the watches stay.{dropped}"
        self._confirm(f"Stop {_named(self._chat)}?", detail, protocol.Stop(chat=self._chat.id))

    def action_stop_watching(self) -> None:
        watch = self._selection.watch
        prs = ", ".join(one.label for one in ([watch] if watch else self._chat.watches))
        request = protocol.RemoveWatch(chat=self._chat.id, pr=str(watch.key) if watch else "")
        self._confirm(f"Stop watching {prs}?", "DREW stops driving it, and can no longer push to its branch.", request)

    def action_cancel(self) -> None:
        detail = "Stops its turn, drops its watches and closes it."
        self._confirm(f"Cancel {_named(self._chat)}?", detail, protocol.Cancel(chat=self._chat.id))

    def action_pause(self) -> None:
        if self.link.state.paused:
            self._confirm("Resume DREW?", "Waiting messages and events start.", protocol.Resume())
        else:
            self._confirm("Pause DREW?", "Running turns finish. No new one starts, in any chat.", protocol.Pause())

    def action_pause_routine(self) -> None:
        routine = self._selection.routine
        assert routine
        if self.link.state.routines.of(routine).paused:
            detail = "What it missed during the pause does not run."
            self._confirm(f"Resume {routine.name}?", detail, protocol.ResumeRoutine(name=routine.key))
        else:
            detail = "A run that has begun goes on. No new one starts."
            self._confirm(f"Pause {routine.name}?", detail, protocol.PauseRoutine(name=routine.key))

    def action_run_now(self) -> None:
        routine = self._selection.routine
        assert routine
        detail = "It starts one more run. Its own times do not change."
        self._confirm(f"Run {routine.name} now?", detail, protocol.RunSchedule(name=routine.key))

    def action_raise_cap(self) -> None:
        self._confirm_raise(f"Raise the cap of {_named(self._chat)}?", self._chat.id)

    def action_raise_daily_cap(self) -> None:
        self._confirm_raise("Raise today's cap?", "")

    @work
    async def _confirm_raise(self, question: str, chat_id: str) -> None:
        if by_usd := await self.push_screen_wait(ConfirmAmount(question, self.link.config.chat_spend_step_usd)):
            await self._perform(protocol.RaiseCap(chat=chat_id, by_usd=by_usd))

    def action_reply(self) -> None:
        place = "on GitHub" if isinstance(self._chat.origin, GitHubThread) else "in the thread"
        shared = "" if isinstance(self._chat.origin, Terminal) else f" It is posted {place} too."
        self._compose(f"Reply to {_named(self._chat)}.{shared}", self._chat.id, [])

    @work
    async def action_answer(self) -> None:
        chat = self._chat
        if (question := chat.question) and (number := await self.push_screen_wait(Choices(question.ask))):
            await self._perform(protocol.Send(text=str(number), chat=chat.id, wait=False, answers_turn=question.turn))

    def action_new_chat(self) -> None:
        self._compose("Start a local chat.", "", [repo.name for repo in self.link.config.repos])

    @work
    async def _compose(self, heading: str, chat_id: str, repos: list[str]) -> None:
        """Neither esc nor a failure loses the text. One that is on its way is not offered again."""
        draft = await self.push_screen_wait(Composer(heading, self._drafts.pop(chat_id, ""), repos))
        request = protocol.Send(text=draft.text, chat=chat_id, repo=draft.repo, wait=False)
        sent = await self._perform(request) if draft.send else None
        if not isinstance(sent, dict):
            # Another may have failed, or been put aside, meanwhile.
            self._drafts[chat_id] = "\n".join(filter(None, (self._drafts.get(chat_id), draft.text)))
        elif not chat_id:
            self.push_screen(ChatScreen(self.link, self.read_only, sent["chat"]))

    def action_copy_id(self) -> None:
        self._copy(self._chat.id)

    def action_copy_link(self) -> None:
        self._copy(self._selection.link)

    def action_open(self) -> None:
        self._open(self._selection.link)

    def action_open_pr(self) -> None:
        self._open(self._selection.pr_link)

    def _copy(self, text: str) -> None:
        self.copy_to_clipboard(text)
        self.notify(printable(text), title="Copied", markup=False)

    def _open(self, url: str) -> None:
        # Over SSH, or in a container, the browser is on another machine.
        if "SSH_CONNECTION" in os.environ or "DREW_IN_CONTAINER" in os.environ:
            self._copy(url)
        else:
            self.open_url(url)
            self.notify(printable(url), title="Opened", markup=False)


def _named(chat: Chat) -> str:
    return f"“{one_line(shown_title(chat), 40)}”"
