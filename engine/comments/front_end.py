"""What a turn needs of the issue or pull request that its chat is bound to."""

from pathlib import Path

from drew.comments import context as rules
from drew.config.schema import Config
from drew.errors import DrewError
from drew.events.turns import ContextRead
from drew.model.activity import Running
from drew.model.attachment import Attachment
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubPlace, GitHubThread
from drew.model.message import github_author
from drew.turns.prompt.frame import Remark
from engine.comments.comparison import Comparison
from engine.comments.outbox import CommentOutbox
from engine.ports.clock import Clock
from engine.ports.comments import Comments
from engine.runtime.health import Health
from engine.runtime.tasks import retry_briefly
from engine.store.ledger import Ledger

# Each costs a request. The latest speakers are asked about, and the others are taken for outsiders.
_MOST_SPEAKERS = 50


class CommentFrontEnd:
    def __init__(self, ledger: Ledger, config: Config, comments: Comments, health: Health, clock: Clock) -> None:
        self._ledger = ledger
        self._comments = comments
        self.comparison = Comparison(ledger, comments)
        self.outbox = CommentOutbox(ledger, config, comments, self.comparison, health, clock)

    async def confirm(self, chat: Chat) -> None:
        for place in _asked_on(chat.run) if chat.run else ():
            await self.comparison.settled(place)

    async def remarks(self, chat: Chat, run: Running) -> list[Remark]:
        return await retry_briefly(lambda: self._read(chat, run))

    async def download(self, file: Attachment, target: Path) -> None:
        raise DrewError("I fetch no files from GitHub's comments.")

    async def _read(self, chat: Chat, run: Running) -> list[Remark]:
        assert isinstance(chat.origin, GitHubThread)
        heard = rules.heard_by(chat, run)
        remarks: list[Remark] = []
        people: list[str] = []
        for place in dict.fromkeys((chat.origin.place, *_asked_on(run))):
            conversation = await self._comments.conversation(place)
            before = heard.get(place.number, rules.Heard())
            unheard = rules.unheard(conversation, before, chat, run)
            latest_first = [comment.login for comment in reversed(unheard) if not comment.is_bot]
            speakers = list(dict.fromkeys([conversation.author, *latest_first]))[:_MOST_SPEAKERS]
            writers = [login for login in speakers if await self._comments.may_write(place.repo, login)]
            remarks += rules.remarks_on(place, conversation, before, chat, run, writers)
            people += map(github_author, writers)
            heard[place.number] = rules.all_of(conversation)
        self._ledger.apply(ContextRead(chat.id, tuple(people), rules.as_cursor(heard)))
        return remarks


def _asked_on(run: Running) -> list[GitHubPlace]:
    return [message.reply_to.conversation for message in run.messages if message.reply_to]
