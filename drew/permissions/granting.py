"""Works out a running turn's grant, from its chat and the config in force."""

from collections.abc import Mapping

from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.access import Capability, lowest
from drew.model.activity import Running
from drew.model.chat import Chat, RepoWork, sponsors_of
from drew.model.state import State
from drew.model.turns.turn import TurnId
from drew.permissions.budgets.spend import left_usd
from drew.permissions.connectors import connectors_of
from drew.permissions.gains import as_its_turn_has_it
from drew.permissions.grant import Grant
from drew.permissions.in_force import suspension_of, turn_capability
from drew.permissions.proposals import scheduling_for
from drew.permissions.submodules import submodule_repos
from drew.permissions.web import may_search
from drew.permissions.write_set import write_set_of
from drew.prs.requesters import login_of, requesters_of


def grant_for(
    state: State, token_hash: str, archived: Mapping[str, Mapping[str, str]], config: Config, now: float
) -> Grant | None:
    for chat in state.chats.values():
        if chat.run and token_hash and chat.run.token_hash == token_hash:
            if suspension_of(state, chat, config):
                return None
            chat = as_its_turn_has_it(chat)
            assert chat.run
            capability = lowest(chat.run.capability, turn_capability(state, chat, chat.run.messages, config))
            reading = Grant(
                turn=TurnId(chat.id, chat.run.number),
                repo=chat.repo,
                profile=chat.profile,
                capability="read",
                is_on_fork=chat.run.is_on_fork,
                is_isolated=chat.is_isolated,
                ask=chat.run.ask,
                scheduling=scheduling_for(state, chat, chat.run, config),
                connectors=connectors_of(chat, chat.run, config),
                connector_calls=len(chat.run.connector_calls),
                may_search=may_search(chat, chat.run, config),
                submodule_repos=submodule_repos(state, chat, chat.run, config),
                records_submodule_read=not chat.has_read_submodule,
                left_usd=left_usd(state, chat, config, now),
            )
            grants = []
            for work in repos_of_turn(chat, chat.run):
                grant = replace(reading, repo=work.name, capability=capability_in(work, capability))
                if grant.capability == "comment":
                    prs = prs_to_comment_on(chat, chat.run, work)
                    grant = replace(grant, prs=prs, comment_only_prs=tuple(prs))
                elif grant.capability == "write":
                    write_set = write_set_of(state, chat, archived.get(work.key), work.key)
                    grant = _for_writing(replace(grant, write_set=write_set), chat, work, config)
                grants.append(grant)
            return replace(grants[0], further=tuple(grants[1:]))
    return None


def repos_of_turn(chat: Chat, run: Running) -> list[RepoWork]:
    """The turn starts in the first. A fork's code can use the turn's grant, so it gets no other."""
    first = chat.repos.get(run.visit_repo, chat.work)
    others = [work for work in chat.repos.values() if work is not first and not _was_asked_elsewhere(run, work)]
    return [first] if run.is_on_fork or chat.is_isolated else [first, *others]


def _was_asked_elsewhere(run: Running, work: RepoWork) -> bool:
    """Write access to one repository on GitHub says nothing about the others that a chat in Slack has gathered."""
    asked_in = {message.reply_to.repo for message in run.messages if message.reply_to}
    return bool(asked_in) and work.key not in asked_in


def capability_in(work: RepoWork, of_turn: Capability) -> Capability:
    return lowest(of_turn, "comment" if work.to_review else "read") if work.read_only else of_turn


def _prs_worked_on(chat: Chat, work: RepoWork) -> dict[int, str]:
    set_aside = (watch for watch in (chat.restriction.watches if chat.restriction else ()) if watch.repo == work.key)
    watches = (*work.watches, *set_aside)
    return {one.pr: one.branch for one in work.merged_sources} | {watch.pr: watch.branch for watch in watches}


def prs_to_comment_on(chat: Chat, run: Running, work: RepoWork) -> dict[int, str]:
    prs = {one.pr: one.branch for one in work.to_review} | _prs_worked_on(chat, work)
    if not run.is_on_fork:
        return prs
    # A fork's code can use the turn's grant, so that reaches no further than what this turn was asked about.
    asked = {key.number for message in run.messages for key in message.to_review if key.repo == work.key}
    return {pr: branch for pr, branch in prs.items() if pr in asked or (run.visit and pr == run.visit.pr)}


def _for_writing(grant: Grant, chat: Chat, work: RepoWork, config: Config) -> Grant:
    worked_on = _prs_worked_on(chat, work)
    reviewed = {one.pr: one.branch for one in work.to_review if one.pr not in worked_on}
    # If a bystander began the chat, it is the writer who promoted it that asked for the changes.
    asker = chat.requester if chat.requester in sponsors_of(chat) else sponsors_of(chat)[0]
    repos = {one.key for one in repos_of_turn(chat, chat.run)} if chat.run else set()
    return replace(
        grant,
        prs=reviewed | worked_on,
        comment_only_prs=(*reviewed, *(watch.pr for watch in work.watches if watch.hands_off)),
        opened_prs=tuple(watch.pr for watch in work.watches if watch.opened_by_drew),
        authors_told=work.authors_told,
        issues=tuple(issue for issue in chat.issues if issue.key.repo in repos),
        issue_openings=chat.run.issue_openings if chat.run else (),
        sponsor_logins=requesters_of(chat, config).logins,
        requester_login=login_of(asker, config),
        requester_name=chat.requester_name if asker == chat.requester else "",
    )
