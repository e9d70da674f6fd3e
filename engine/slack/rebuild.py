"""`drew rebuild`: write chats and their watches, from the footers of DREW's own posts."""

from functools import partial

from msgspec.structs import replace

from drew.arming import arm_opened, obstacle, take_on
from drew.chat import FOOTER, Binding, Chat, Message
from drew.config import Config
from drew.errors import DrewError
from drew.intake import new_chat
from drew.pr_links import PrLink, find_links
from drew.slack_message import from_history
from drew.slack_text import to_plain, ts_at, ts_order, without_mention
from drew.text import count
from engine.ledger import Ledger
from engine.router import Router
from engine.slack.api import Json
from engine.slack.workspace import SlackWorkspace, delivery_id
from engine.tasks import Clock, patiently

_LOOK_BACK_S = 90 * 86400


class Rebuild:
    def __init__(self, ledger: Ledger, config: Config, slack: SlackWorkspace, router: Router, clock: Clock) -> None:
        self._ledger = ledger
        self._config = config
        self._slack = slack
        self._router = router
        self._clock = clock

    async def run(self) -> str:
        """A thread that has a chat is left alone, so running this again after a failure goes on where it stopped."""
        me, ledger, notes, rebuilt = await self._slack.identity(), self._ledger, list[str](), 0
        for channel in dict.fromkeys(me.channel_ids.values()):
            for parent in await patiently(partial(self._slack.history, channel, ts_at(self._clock() - _LOOK_BACK_S))):
                binding = Binding(channel, parent["ts"])
                if parent.get("reply_count") and not (ledger.state.chat_in(binding) or ledger.archive.chat_in(binding)):
                    thread = await patiently(partial(self._slack.replies, binding))
                    rebuilt += await self._rebuild(binding, thread, notes)
        return "\n".join([*notes, f"Rebuilt {count(rebuilt, 'chat')}."])

    async def _rebuild(self, binding: Binding, thread: list[Json], notes: list[str]) -> bool:
        me = await self._slack.identity()
        ours = [message for message in thread if message.get("bot_id") == me.bot_id]
        footers = [found for message in ours if (found := FOOTER.search(message.get("text", "")))]
        asked = [said for raw in thread if (said := from_history(raw, binding.channel)) and said.addresses(me.user)]
        members = [said for said in asked if (await self._slack.person(said.user)).standing == "member"]
        if not footers or not members:
            return False
        first, now = members[0], self._clock()
        text, name = (
            await self._slack.readable(without_mention(first.text, me.user)),
            (await self._slack.person(first.user)).name,
        )
        repo, profile = await self._slack.defaults(binding.channel)
        numbers = [int(number) for number in footers[-1][2].split(",") if number]
        repo = (
            self._repo_of([*(said.text for said in members), *(post.get("text", "") for post in ours)], numbers) or repo
        )
        # By Slack's clock, not this machine's: all that the thread holds now is history.
        seconds, micros = ts_order(thread[-1]["ts"])
        since_ts = f"{seconds}.{micros + 1:06}"
        opening = Message(id=first.id, author=first.user, author_name=name, text=text, at=now)
        chat = replace(
            new_chat(
                footers[-1][1],
                opening,
                repo,
                profile,
                self._config,
                binding,
                await self._slack.link(binding),
                since_ts,
            ),
            capability="write",
            people=tuple(dict.fromkeys(said.user for said in members)),
            # New posts and turns must not take the ids and folders of old ones.
            posts_made=max(
                int(number) for post in ours if (number := delivery_id(post).rpartition("-")[2] or "0").isdigit()
            ),
            turns=max(
                (int(turn.name) for turn in self._ledger.paths.chat(footers[-1][1]).glob("turns/[0-9]*")), default=0
            ),
        )
        prs = [await self._router.look_up(PrLink(repo.lower(), number)) for number in numbers]
        if stuck := next((pr for pr in prs if pr.state in ("unreachable", "no_access")), None):
            raise DrewError(f"GitHub did not answer about {stuck.link}. Run `drew rebuild` again when it does.")
        state = self._ledger.state
        if state.chat_in(binding) or chat.id in state.chats:
            return False
        for pr in prs:
            if pr.state != "open" or (problem := obstacle(state, chat, pr)):
                notes.append(
                    f"Not watched again: {pr.link} is {pr.state}." if pr.state != "open" else to_plain(problem)
                )
            else:
                chat = arm_opened(state, chat, pr, now) if pr.by_drew else take_on(chat, pr, now)
        self._ledger.commit(state.with_chat(self._as_it_stands(chat, thread[-1]["ts"], now)))
        return True

    def _repo_of(self, texts: list[str], numbers: list[int]) -> str:
        """A footer names no repository, but the thread has links to its pull requests."""
        links = find_links(to_plain(" ".join(texts)), self._config.github.web_url)
        named = (self._config.find_repo(link.repo) for link in links if link.number in numbers or not numbers)
        return next((repo.name for repo in named if repo), "")

    def _as_it_stands(self, chat: Chat, newest_ts: str, now: float) -> Chat:
        is_idle = not chat.watches and now - ts_order(newest_ts)[0] >= self._config.chat_idle_s
        return replace(
            chat, branch=chat.watches[0].branch if chat.watches else "", state="done" if is_idle else "active"
        )
