"""The issues and pull requests that a message names: which they are, and what it wants with each."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from drew.chats.parsing.references import Role, asks_for_a_fix, roles_of
from drew.chats.parsing.struck import standing_words, with_strikes_blanked
from drew.github.issue_facts import IssueFacts
from drew.github.mentions import Form, Mention, find_mentions, with_mentions_as
from drew.github.pr_facts import PrFacts
from drew.model.chat import Chat
from drew.model.posts.chats import RoutingNote
from drew.model.posts.issues import IssueUnusable, TakenAsReference
from drew.model.posts.prs import PrUnusable
from drew.model.prs.issue import ChatIssue, IssueRole
from drew.model.prs.pr_key import PrKey

# In a thread about a pull request, "fix #2" is far more often the second item of the last answer.
_HIGHEST_LIST_ITEM = 9
# A pasted log may mention thousands of numbers.
_MOST_MENTIONS = 200
_CLEAREST_FIRST: tuple[Role, ...] = ("target", "reference", "likely", "doubt")
# "Review this and #13", but not "fix this in #13".
_THIS_PLACE_TOO = re.compile(r"\b(?:this|here)(?: one| pr)?(?: ?(?:[,.;!?&\n]|$)| (?:and|then|too|as well)\b)", re.I)


class Numbered(Struct, frozen=True):
    """An issue or a pull request that a message names, with what GitHub says of it once it is `found`."""

    # As it was typed. What is found may have a newer name, or another number if it was transferred.
    key: PrKey
    form: Form
    role: Role
    # It may be in another of the chat's repositories, or be an item of a list. No branch is pushed to on a guess.
    is_a_guess: bool = False
    # The message is a comment on it, and does not name it.
    is_implied: bool = False
    found: PrFacts | IssueFacts | None = None

    @property
    def is_unsettled(self) -> bool:
        """Whether the router has to say if it is a target."""
        return self.role in ("likely", "doubt") and self.counts

    @property
    def counts(self) -> bool:
        """False if it is ignored, as a bare number that GitHub does not know is."""
        if self.found is None:
            return False
        if self.form == "link" or self.found.state not in ("unknown", "unconfigured", "no_access"):
            return True
        # An issue in a repository that is not configured, such as a library's, is treated like any other web page.
        return self.found.state == "unknown" and (self.form == "issue_link" or self.role == "target")


class Settled(Struct, frozen=True):
    """The issues and pull requests of a message, sorted into targets and references. `prs` are targets."""

    prs: tuple[PrFacts, ...] = ()
    issues: tuple[ChatIssue, ...] = ()
    # Everything that it names, other than `prs`.
    references: tuple[PrKey, ...] = ()
    notes: tuple[RoutingNote, ...] = ()
    is_about_an_issue: bool = False
    # It asks for more than a comment, a label, a test or a look.
    wants_a_fix: bool = False
    # Its only targets are issues on which no work can start.
    is_blocked: bool = False


def numbered_in(
    text: str, web_url: str, home: str, chat: Chat | None, about: str = "", repo_by_number: Mapping[int, str] = {}
) -> list[Numbered]:
    """The issues and pull requests that the message names, each once.

    `home` is the repository that it names for its work, or empty. `about` is the address of the issue or pull request
    on which it was written. `repo_by_number` goes before both.
    """
    places = find_mentions(about, web_url)
    home = home or next((place.repo for place in places), "")
    words = standing_words(text)
    mentions = find_mentions(words, web_url)[:_MOST_MENTIONS]
    found: dict[PrKey, Numbered] = {}
    for mention, role in zip(mentions, roles_of(words, mentions), strict=True):
        if _is_list_item(mention, chat, places):
            continue
        key = PrKey(mention.repo or repo_by_number.get(mention.number, home).lower(), mention.number)
        new = Numbered(key, mention.form, role)
        old = found.get(key, new)
        found[key] = replace(old, role=min(role, old.role, key=_CLEAREST_FIRST.index))
    for place in places:
        key = PrKey(place.repo, place.number)
        # On an issue, "fix #13" is about #13 alone.
        is_passed_over = place.form == "issue_link" and any(one.role == "target" for one in found.values())
        is_implied = key not in found and not _THIS_PLACE_TOO.search(words)
        found.setdefault(key, Numbered(key, place.form, "reference"))
        if not is_passed_over:
            found[key] = Numbered(key, place.form, "target", is_implied=is_implied)
    return list(found.values())


def placed(one: Numbered, others: Sequence[Numbered], chat: Chat | None, default: str) -> Numbered:
    """Gives a repository to a number that came without one."""
    if one.key.repo:
        return one
    if chat is None:
        linked = (other.key.repo for other in others if other.role == "target" and other.key.repo and other.counts)
        return replace(one, key=PrKey(next(linked, default.lower()), one.key.number))
    known = [key for key in _known_to(chat) if key.number == one.key.number]
    key = known[0] if known else PrKey(chat.repo.lower(), one.key.number)
    writable = [work for work in chat.repos.values() if not work.read_only]
    may_be_list_item = one.form == "bare" and one.key.number <= _HIGHEST_LIST_ITEM
    return replace(one, key=key, is_a_guess=len(set(known)) != 1 and (len(writable) > 1 or may_be_list_item))


def words_of(text: str, web_url: str, numbered: Sequence[Numbered], marked: bool = False) -> str:
    """The text to route, with the word PR for each of `numbered`. If `marked`, unsettled ones are PR[1] and so on."""

    def word(mention: Mention) -> str:
        for position, one in enumerate(numbered, 1):
            if one.key.number == mention.number and mention.repo in ("", one.key.repo) and one.counts:
                return f"PR[{position}]" if marked and one.is_unsettled else "PR"
        return "PR" if mention.form == "link" else ""

    # Strikes go first, because an address would take in the tilde that closes one.
    return with_mentions_as(word, with_strikes_blanked(text), web_url)


def settle(
    numbered: Sequence[Numbered], text: str, is_request: bool, chosen: Sequence[int] | None, only_comments: bool
) -> Settled:
    """Decides which of `numbered` are targets.

    `chosen` has the positions, from 1, of the router's targets, or is None if the router did not say.
    """
    # A comment on the wrong pull request does little harm, so every unsettled one is then a target.
    chosen = range(1, len(numbered) + 1) if only_comments else chosen
    # "Don't push, #13 is broken" must reach the pull request on which it was written.
    may_be_elsewhere = is_request and (not only_comments or "review" in standing_words(text).lower())
    is_elsewhere = may_be_elsewhere and _names_another_pr(numbered, () if only_comments else chosen or ())
    has_target = any(one.role == "target" and one.counts for one in numbered)
    wants_a_fix = is_request and asks_for_a_fix(standing_words(text))
    prs: dict[PrKey, PrFacts] = {}
    issues, references, doubted = [], [], []
    notes: list[RoutingNote] = []
    usable_targets, issue_targets = 0, 0
    for position, one in enumerate(numbered, 1):
        if one.is_unsettled:
            is_target = (
                position in chosen if chosen is not None else _is_target_without_router(one, is_request, has_target)
            )
        else:
            is_target = one.role == "target" and one.counts
        match one.found:
            case None if one.form == "discussion_link" and is_request:
                notes.append(IssueUnusable(one.key, "discussion"))
            case PrFacts() as pr if one.is_implied and is_elsewhere:
                references.append(pr.key)
            case PrFacts() as pr if is_target and not (one.is_a_guess and pr.state == "open"):
                prs[pr.key] = pr
            case PrFacts() as pr:
                references += [pr.key] if pr.state in ("open", "merged", "closed") or one.form == "link" else []
                doubted += [pr.key] if pr.state == "open" and one.role != "reference" and is_request else []
                if pr.state in ("unknown", "unconfigured") and one.form in ("link", "issue_link"):
                    notes.append(PrUnusable(pr.key, pr.state))
            case IssueFacts() as issue:
                role = _role_of(issue, is_target, wants_a_fix)
                is_closed_already = issue.state == "closed" and is_target and wants_a_fix
                references += [issue.key, one.key]
                issues += [ChatIssue(issue.key, role)] if issue.state in ("open", "closed") else []
                issue_targets += is_target
                if is_closed_already or issue.state not in ("open", "closed"):
                    notes += _why_unusable(issue)
                else:
                    usable_targets += is_target
    return Settled(
        prs=tuple(prs.values()),
        issues=tuple(issues),
        references=tuple(key for key in dict.fromkeys(references) if key not in prs),
        notes=(*notes, *([TakenAsReference(tuple(doubted))] if doubted else [])),
        is_about_an_issue=bool(issue_targets),
        wants_a_fix=wants_a_fix,
        is_blocked=bool(issue_targets) and not usable_targets and not prs,
    )


def _names_another_pr(numbered: Sequence[Numbered], chosen: Sequence[int]) -> bool:
    """On a pull request, "review #13" is about #13 alone. If #13 is an issue, its fix may belong on this branch."""
    targets = (
        one
        for position, one in enumerate(numbered, 1)
        if one.role == "target" or (one.is_unsettled and position in chosen)
    )
    return any(isinstance(one.found, PrFacts) and one.counts and not one.is_implied for one in targets)


def _is_target_without_router(one: Numbered, is_request: bool, has_target: bool) -> bool:
    # A bare number may be a colour or a rank. Only clear words or the router make it something to work on.
    if one.form == "bare" and (is_request or isinstance(one.found, PrFacts)):
        return False
    # A question about a link is asked on its head, however it is worded.
    return one.role == "likely" or not (is_request or has_target)


def _why_unusable(issue: IssueFacts) -> list[IssueUnusable]:
    return [] if issue.state == "open" or issue.state == "unknown" else [IssueUnusable(issue.key, issue.state)]


def _role_of(issue: IssueFacts, is_target: bool, wants_a_fix: bool) -> IssueRole:
    if not is_target:
        return "reference"
    return "fix" if wants_a_fix and issue.state == "open" else "asked_about"


def _known_to(chat: Chat) -> list[PrKey]:
    reviewed = (PrKey(work.key, one.pr) for work in chat.repos.values() for one in work.to_review)
    started_on = (PrKey(work.key, number) for work in chat.repos.values() for number in work.started_on)
    return [*(watch.key for watch in chat.watches), *reviewed, *started_on, *(issue.key for issue in chat.issues)]


def _is_list_item(mention: Mention, chat: Chat | None, places: Sequence[Mention]) -> bool:
    if mention.form != "bare" or mention.number > _HIGHEST_LIST_ITEM:
        return False
    if chat is None:
        return any(place.form == "link" and place.number != mention.number for place in places)
    numbers = [key.number for key in _known_to(chat)]
    return mention.number not in numbers and len(numbers) > len(chat.issues)
