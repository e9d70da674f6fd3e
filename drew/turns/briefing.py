"""What a turn is told and given, once the engine has gathered it."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from drew.config.schema import Config
from drew.model.activity import Running
from drew.model.chat import Chat
from drew.model.front_ends.origin import GitHubPlace
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey
from drew.model.state import State
from drew.model.turns.turn import TurnId, TurnRecord
from drew.permissions.budgets.spend import chat_left_usd, left_usd
from drew.permissions.connectors import connectors_of
from drew.permissions.gains import as_its_turn_has_it
from drew.permissions.granting import repos_of_turn
from drew.permissions.public import for_public_use, is_public_turn, is_sealed
from drew.permissions.web import web_tools
from drew.turns.follow_up import expects_follow_up
from drew.turns.prompt.frame import Remark, compose, frame
from drew.turns.prompt.gaps import with_gaps
from drew.turns.prompt.header import GitHubView, header, prs_in_header
from drew.turns.prompt.house_rules import rules_source
from drew.turns.spec import FurtherRepo, TurnSpec
from drew.turns.standby import write_set_text


class Gathered(Struct, frozen=True, kw_only=True):
    """What the engine has read for a turn, from the chat's thread and from GitHub."""

    remarks: Sequence[Remark]
    lacks_thread: bool
    # The names of the attachments that are on disk.
    files: tuple[str, ...]
    # By repository, in lower case.
    views: Mapping[str, GitHubView]
    has_github: bool


def turn_spec(state: State, chat_id: str, run: Running, gathered: Gathered, config: Config, now: float) -> TurnSpec:
    chat, web_url = as_its_turn_has_it(state.chats[chat_id]), config.github.web_url
    first, *further = repos_of_turn(chat, run)
    # A message that came in during the gathering may have added a repository.
    views = {work.key: gathered.views.get(work.key, GitHubView()) for work in (first, *further)}
    undescribed = [
        chat.pr_label(PrKey(work.key, number))
        for work in (first, *further)
        for number in prs_in_header(work, run, web_url)
        if number not in views[work.key].prs and gathered.has_github
    ]
    budget_usd = left_usd(state, chat, config, now)
    top = with_gaps(header(chat, run, views, budget_usd, config), gathered.lacks_thread, undescribed)
    profile, is_public, sealed = config.profile(chat.profile), is_public_turn(chat, run), is_sealed(chat, run)
    return TurnSpec(
        turn=TurnId(chat.id, run.number),
        repo=first.name,
        profile=chat.profile,
        session_id=run.session_id,
        resume=run.resume,
        capability=run.capability,
        frame=frame(chat, for_public_use(profile) if is_public or sealed else profile, first.name if sealed else ""),
        is_sealed=sealed,
        is_public=is_public,
        is_isolated=chat.is_isolated,
        expects_follow_up=expects_follow_up(chat, run),
        connectors=tuple(connectors_of(chat, run, config)),
        web_tools=web_tools(chat, run, (work.name for work in (first, *further)), config),
        message=compose(top, chat, run, gathered.remarks, gathered.files),
        timeout_s=config.timeout_s(run.capability),
        # The gateway holds it to the day's cap, which may be raised or start afresh while it runs.
        budget_usd=chat_left_usd(chat, config, now),
        workspace_use=run.workspace_use,
        afresh_at_turn=chat.afresh_at_turn,
        # A deletion that seemed to fail may have gone through, with only its reply or its commit lost.
        was_evicted=chat.workspace.evicted or bool(chat.workspace.save_error),
        follows_overflow=chat.workspace.overflowed,
        branch=run.visit.branch if run.visit else first.branch,
        visit=run.visit,
        rules_source=rules_source(first, run.visit, prs_in_header(first, run, web_url), views[first.key].prs),
        write_set=write_set_text(chat, run.capability, first),
        further=tuple(
            FurtherRepo(work.name, work.branch, write_set_text(chat, run.capability, work)) for work in further
        ),
        attachments=gathered.files,
        identity=views[first.key].identity,
    )


def remarks_from_records(chat: Chat, run: Running, records: Iterable[TurnRecord]) -> list[Remark]:
    """The earlier turns, in place of the thread. A sealed turn hears only those that were asked in its own place."""
    remarks, sealed = [], is_sealed(chat, run)
    for record in records:
        if record.result != "retried" and (not sealed or _places(record.messages) == _places(run.messages)):
            remarks += [Remark(message.author_name or message.author, message.text) for message in record.messages]
            remarks.append(Remark("DREW", record.reply))
    return remarks


def _places(messages: Iterable[Message]) -> set[GitHubPlace | None]:
    return {message.reply_to.conversation if message.reply_to else None for message in messages}
