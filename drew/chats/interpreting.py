"""From a message's words to its `Intent`. Between these steps, the engine asks GitHub and, if need be, the router."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.admission import NewChat
from drew.chats.intent import (
    MOST_LINKS,
    Intent,
    Routing,
    could_change_access,
    inherited_links,
    names_new_work,
    repo_of_numbers,
    stays_at_comment,
)
from drew.chats.issues import issue_asked_about, with_repos_of_issues
from drew.chats.parsing.corrections import calls_off_pushes
from drew.chats.parsing.numbered import Numbered, numbered_in, settle, words_of
from drew.chats.parsing.repo_names import Naming, repos_named, with_full_names
from drew.chats.parsing.routing import is_only_about_a_review, request_kind, route_by_rules
from drew.config.schema import Config, Profile, Repo
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey


class ParsedMessage(Struct, frozen=True, kw_only=True):
    """A message, and the repositories and numbers that it names."""

    message: Message
    # With each repository's name written in full.
    text: str
    # None if the message would start one.
    chat: Chat | None
    profile: Profile
    reachable: tuple[str, ...]
    naming: Naming
    # The first MOST_LINKS pull requests and issues. The steps after `parse_message` need them looked up on GitHub.
    numbered: tuple[Numbered, ...]
    left_out: tuple[PrKey, ...]


class Interpretation(Struct, frozen=True, kw_only=True):
    intent: Intent
    # The chat's own pull requests that the message is about without naming them. They belong in `intent.prs`.
    inherited_prs: tuple[PrKey, ...]
    wants_write: bool


def parse_message(
    message: Message, text: str, chat: Chat | None, new: NewChat, reachable: Sequence[Repo], about: str, config: Config
) -> ParsedMessage:
    """`about` is the address of the issue or pull request on which the message was written, or empty."""
    web_url, names = config.github.web_url, tuple(repo.name for repo in reachable)
    own_repos = [work.name for work in chat.repos.values()] if chat else [new.repo]
    text = with_full_names(text, names, own_repos)
    naming = repos_named(text, names, own_repos, web_url)
    numbered = numbered_in(text, web_url, repo_of_numbers(naming, "").lower(), chat, about, naming.repo_by_number)
    return ParsedMessage(
        message=message,
        text=text,
        chat=chat,
        profile=config.profile(chat.profile if chat else new.profile),
        reachable=names,
        naming=naming,
        numbered=tuple(numbered[:MOST_LINKS]),
        left_out=tuple(one.key for one in numbered[MOST_LINKS:] if one.key.repo),
    )


def routing_by_rules(parsed: ParsedMessage, web_url: str) -> Routing | None:
    """None if the words alone do not say whether it is a request."""
    if _calls_off_pushes(parsed):
        return Routing(is_request=True, kind="comment")
    words = words_of(parsed.text, web_url, parsed.numbered)
    capability = route_by_rules(words)
    if capability == "read":
        return Routing(is_request=False)
    return Routing(is_request=True, kind=request_kind(words, capability)) if capability else None


def is_complete(by_rules: Routing, parsed: ParsedMessage) -> bool:
    """False for a request for work when the rules cannot tell which of its numbers are to be worked on."""
    is_for_work = by_rules.is_request and by_rules.kind != "comment"
    return not (is_for_work and any(one.is_unsettled for one in parsed.numbered))


def combined_routing(by_rules: Routing | None, by_router: Routing) -> Routing:
    """If the rules have found a request, the router only chooses its targets."""
    if by_rules is None:
        return by_router
    return replace(by_rules, targets=() if by_router.failure else by_router.targets)


def routing_matters(parsed: ParsedMessage) -> bool:
    """Whether a request would have another effect than a question. If not, the router is not asked."""
    message, chat = parsed.message, parsed.chat
    # "Fix it" is about the issue that was last asked about, in a write chat too.
    if message.may_write and chat and issue_asked_about(chat):
        return True
    # For a repository that it cannot write in yet, a chat is as good as new.
    known = None if chat and names_new_work(parsed.naming, chat) else chat
    return could_change_access(message, [one.key for one in parsed.numbered if one.counts], known, parsed.profile)


def interpret(parsed: ParsedMessage, routing: Routing) -> Interpretation:
    chat, calls_off = parsed.chat, _calls_off_pushes(parsed)
    kind = routing.kind
    if chat and chat.capability == "comment" and kind == "change" and is_only_about_a_review(parsed.text):
        kind = "review"
    only_comments = routing.is_request and stays_at_comment(kind, chat)
    named = settle(parsed.numbered, parsed.text, routing.is_request, routing.targets, only_comments)
    is_request = calls_off or (routing.is_request and not named.is_blocked)
    wants_write = is_request and not only_comments and routing_matters(parsed)
    wants_work = wants_write or (only_comments and parsed.message.may_write)
    has_target = bool(named.prs) or named.is_about_an_issue
    inherits_from = chat if wants_work and not has_target else None
    intent = Intent(
        is_request=is_request,
        kind=kind,
        prs=named.prs,
        # "Wait, don't push, #7 must land first" is about the chat's own work too.
        inherited=inherits_from is not None or calls_off,
        left_out=parsed.left_out,
        router_failure="" if routing.is_request else routing.failure,
        naming=with_repos_of_issues(parsed.naming, named, inherits_from, parsed.reachable),
        named=named,
    )
    inherited_prs = _inherited_prs(inherits_from, parsed.naming, intent) if inherits_from else ()
    return Interpretation(intent=intent, inherited_prs=inherited_prs, wants_write=wants_write)


def _calls_off_pushes(parsed: ParsedMessage) -> bool:
    is_write_chat = parsed.chat is not None and parsed.chat.capability == "write"
    return is_write_chat and parsed.message.may_write and calls_off_pushes(parsed.message.text)


def _inherited_prs(chat: Chat, naming: Naming, intent: Intent) -> tuple[PrKey, ...]:
    """Only those in the repositories that the message names, if it names any."""
    repos = [name.lower() for name in naming.targets] or ([] if naming.unclear else list(chat.repos))
    in_repos = (key for key in inherited_links(chat, intent.kind) if key.repo in repos)
    return tuple(key for key in in_repos if key not in intent.named.references)[:MOST_LINKS]
