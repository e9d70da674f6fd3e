"""From a run that has been decided on to a message in a chat, through the same admission as anyone's message."""

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.admission import Arrival, NewChat, admit, refusal_before_routing
from drew.chats.inbox import keeping_only
from drew.chats.intent import Intent
from drew.config.schema import DEFAULT_PROFILE, Config
from drew.github.pr_facts import PrFacts
from drew.model.access import lowest
from drew.model.chat import Chat, with_sponsor
from drew.model.front_ends.origin import SlackThread, Terminal
from drew.model.message import OPERATOR, Message
from drew.model.outbox import queue_post, with_post_changed
from drew.model.posts.routines import PauseReason
from drew.model.posts.triggers import PrGoneBeforeTurn
from drew.model.routines.routine import RoutineRun
from drew.model.state import State
from drew.permissions.in_force import channel_refusal, highest_capability, is_slack_writer
from drew.permissions.reach import last_known, profile_of_channel, repos_of_channel
from drew.routines.runs import with_routine, with_run_changed, with_run_ended
from drew.text import one_line
from drew.wording.lines import plain_words
from drew.wording.routines import runs as wording


class Place(Struct, frozen=True, kw_only=True):
    """Where a run takes place."""

    origin: SlackThread | Terminal
    # The id for its chat, if there is none there yet.
    new_chat_id: str
    # The chat that is there already. It may come from the archive.
    chat: Chat | None = None
    # The ts of its heading, and the number by which that sorts.
    ref: str = ""
    position: int = 0


def channel_id(state: State, typed: str) -> str:
    """Empty for a name that has not been found."""
    known = last_known(state, typed)
    return known.id if known else ""


def why_not_started(state: State, config: Config, channel: str, repo: str) -> str:
    """Why the config in force allows no run on `repo` in this channel, which is empty for the terminal."""
    configured = config.find_repo(repo)
    if configured is None:
        return wording.no_such_repo(repo)
    if not channel:
        return ""
    found = channel_id(state, channel)
    if refusal := channel_refusal(state, config, found):
        return wording.channel_refused(channel, refusal)
    return "" if configured in repos_of_channel(state, config, found) else wording.repo_out_of_reach(repo, channel)


def depends_on_author(run: RoutineRun) -> bool:
    """A run on the word of someone in Slack needs that person's access each time. The operator's needs nobody's."""
    return run.author != OPERATOR


def what_author_has_lost(state: State, config: Config, run: RoutineRun, is_in_channel: bool) -> PauseReason | None:
    if not is_slack_writer(state, config, run.author):
        return "no_writer"
    return None if is_in_channel else "left_channel"


def with_run_admitted(
    state: State, run: RoutineRun, place: Place, prs: tuple[PrFacts, ...], config: Config, now: float
) -> State:
    chat = place.chat and replace(place.chat, is_isolated=place.chat.is_isolated or run.is_isolated)
    if chat and _has_had(chat, place):
        # The ledger came from a backup, and this run took place after that was made.
        return _taken_up(state, run, chat)
    if cause := why_not_started(state, config, run.channel, run.repo):
        return with_run_ended(state, run, "failed", cause)
    admitted = refusal_before_routing(chat) or admit(state, chat, _arrival(state, run, place, prs, config, now), config)
    if not isinstance(admitted, Chat):
        if chat:
            state = state.with_chat(queue_post(chat, admitted))
        return with_run_ended(state, run, "failed", plain_words(admitted))
    if chat is None:
        admitted = _as_routine_says(state, admitted, run, config)
    if isinstance(thread := admitted.origin, SlackThread):
        admitted = replace(admitted, origin=replace(thread, accepted=(*thread.accepted, place.ref)))
    state = _with_chat_noted(state.with_chat(admitted), run, admitted)
    if any(pr.state in ("closed", "merged") for pr in prs):
        return with_run_on_closed_pr_ended(state, replace(run, chat_id=admitted.id))
    return state


def with_run_on_closed_pr_ended(state: State, run: RoutineRun) -> State:
    """Only if it waits in its chat. One that has no chat yet has its pull request looked up before it gets one."""
    chat = state.chats.get(run.chat_id)
    message = next((one for one in chat.pending if one.id == run.id), None) if chat else None
    if chat is None or message is None:
        return state
    chat = keeping_only(chat, tuple(one for one in chat.pending if one is not message))
    chat = queue_post(chat, PrGoneBeforeTurn(str(run.prs[0])))
    chat = with_post_changed(chat, chat.outbox.posts[-1].id, ends=(message.ref,) if message.ref else ())
    return with_run_ended(state.with_chat(chat), run, "dropped")


def _taken_up(state: State, run: RoutineRun, chat: Chat) -> State:
    if run.thread_ts and chat.routine != run.routine.key:
        # People began that chat.
        return _with_chat_noted(state.with_chat(chat), run, chat)
    if not chat.routine:
        # It was made again from its folder, which does not say what began it.
        budget = replace(chat.budget, cap_usd=run.cap_usd or chat.budget.cap_usd)
        chat = replace(chat, routine=run.routine.key, budget=budget)
    spent_usd = round(state.routines.of(run.routine).spent_usd + chat.budget.spent_usd, 6)
    return _with_chat_noted(with_routine(state.with_chat(chat), run.routine, spent_usd=spent_usd), run, chat)


def _has_had(chat: Chat, place: Place) -> bool:
    return place.ref in chat.origin.accepted if isinstance(chat.origin, SlackThread) else True


def _arrival(
    state: State, run: RoutineRun, place: Place, prs: tuple[PrFacts, ...], config: Config, now: float
) -> Arrival:
    """The router is not asked: the routine says what the run may do, and no word of the prompt or its cause can."""
    message = Message(
        id=run.id,
        author=run.author,
        author_name=run.author_name,
        text=run.prompt,
        quoted=run.quoted,
        at=now,
        ref=place.ref,
        position=place.position,
        may_write=True,
        routine=run.routine.key,
        ceiling=run.capability,
    )
    # In a chat that people began, it asks for nothing, so that it cannot promote the chat.
    is_request = run.capability != "read" and place.chat is None
    open_prs = tuple(pr for pr in prs if pr.state not in ("closed", "merged"))
    intent = Intent(is_request=is_request, kind="change" if run.capability == "write" else "comment", prs=open_prs)
    origin, profile = place.origin, DEFAULT_PROFILE
    if isinstance(origin, SlackThread):
        profile = profile_of_channel(state, config, origin.id.channel)
    repo = config.repo(run.repo).name
    new = NewChat(id=place.new_chat_id, origin=origin, profile=profile, repo=repo, repo_was_chosen=True)
    return Arrival(message=message, intent=intent, new_chat=new)


def _as_routine_says(state: State, chat: Chat, run: RoutineRun, config: Config) -> Chat:
    """A profile's starting capability is for people's chats. Its limit holds here too."""
    capability = lowest(run.capability, highest_capability(state, chat, config))
    chat = replace(
        chat,
        title=one_line(f"{run.routine.name}: {run.prompt}", 80),
        routine=run.routine.key,
        capability=capability,
        is_isolated=run.is_isolated,
        sponsors=(),
        budget=replace(chat.budget, cap_usd=run.cap_usd or chat.budget.cap_usd),
    )
    return chat if capability == "read" else with_sponsor(chat, run.author)


def _with_chat_noted(state: State, run: RoutineRun, chat: Chat) -> State:
    routine = state.routines.of(run.routine)
    last = routine.last and replace(
        routine.last, chat_id=chat.id, link=chat.origin.link, result=None, cause="", cost_usd=chat.budget.spent_usd
    )
    return with_run_changed(with_routine(state, run.routine, last=last), replace(run, chat_id=chat.id))
