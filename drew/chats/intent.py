"""What a message asks for, and what has to be found out to know that."""

from collections.abc import Sequence

from msgspec import Struct

from drew.chats.parsing.numbered import Settled
from drew.chats.parsing.repo_names import Naming
from drew.chats.parsing.routing import RequestKind
from drew.config.schema import Config, Profile
from drew.github.pr_facts import PrFacts
from drew.model.access import allows
from drew.model.chat import Chat
from drew.model.message import Message
from drew.model.prs.pr_key import PrKey

MOST_LINKS = 20


class Routing(Struct, frozen=True):
    """Whether a message is a request, as the rules or the router see it."""

    is_request: bool = False
    cost_usd: float = 0
    # Why there is no answer, as plain text.
    failure: str = ""
    kind: RequestKind = "change"
    # Which of PR[1], PR[2] and so on are to be worked on. None if it did not say.
    targets: tuple[int, ...] | None = None


class Intent(Struct, frozen=True):
    """What a message asks for. `prs` are those that it names or, if `inherited`, those that its chat started on."""

    is_request: bool = False
    kind: RequestKind = "change"
    prs: tuple[PrFacts, ...] = ()
    inherited: bool = False
    # The links after the first MOST_LINKS.
    left_out: tuple[PrKey, ...] = ()
    # The repository has a branch named drew, so it can have none under drew/.
    namespace_blocked: bool = False
    # Why the small model could not say whether this is a request.
    router_failure: str = ""
    # The repositories that it names by themselves, not through a pull request.
    naming: Naming = Naming()
    # Its issues and references.
    named: Settled = Settled()

    @property
    def repos(self) -> list[str]:
        """Every repository that it brings into its chat."""
        found = (pr.key.repo for pr in self.prs if pr.state in ("open", "merged", "closed"))
        return [*found, *(repo.name for repo in self.naming.repos)]

    @property
    def has_no_known_place(self) -> bool:
        """It is about a repository that could not be told. The work must not be done in another one."""
        return bool(self.naming.unclear) and not self.naming.targets and not self.prs

    @property
    def must_wait_for_github(self) -> bool:
        """A request waits through an outage. If GitHub answered about some pull requests, those go on."""
        states = {pr.state for pr in self.prs} - {"unconfigured"}
        return self.is_request and states == {"unreachable"}


def repo_for(intent: Intent, default: str, config: Config) -> str:
    named = (config.find_repo(pr.key.repo) for pr in intent.prs if pr.state != "unconfigured")
    targets = intent.naming.targets
    return next((repo.name for repo in named if repo), default if default in targets or not targets else targets[0])


def repo_of_numbers(naming: Naming, first: str) -> str:
    """The repository that a bare `#12` is in."""
    return naming.targets[0] if len(naming.targets) == 1 else first


def could_change_access(message: Message, links: Sequence[PrKey], chat: Chat | None, profile: Profile) -> bool:
    """Whether it matters if the message is a request. If not, the router is not asked, and costs nothing."""
    may_rise = message.may_write and allows(profile.max_capability, "comment")
    return may_rise and (bool(links) or chat is None or chat.capability != "write" or bool(chat.restriction))


def names_new_work(naming: Naming, chat: Chat) -> bool:
    """Whether it names a repository that the chat could not write in even as a write chat."""
    works = (chat.repos.get(name.lower()) for name in naming.targets)
    return any(work is None or work.read_only for work in works)


def stays_at_comment(kind: RequestKind, chat: Chat | None) -> bool:
    """Once a chat only comments, it takes a request for a change to make it push."""
    return kind == "comment" or (kind == "review" and chat is not None and chat.capability == "comment")


def inherited_links(chat: Chat, kind: RequestKind) -> list[PrKey]:
    """A request that names no pull request is about those that its chat started on, unless the chat has moved on."""
    if kind == "comment" and chat.watches:
        return [watch.key for watch in chat.watches]
    reviewed = chat.latest_reviewed
    latest = [PrKey(reviewed.key, one.pr) for one in reviewed.to_review[:1] if one.pr not in reviewed.started_on]
    links = latest or [PrKey(work.key, number) for work in chat.repos.values() for number in work.started_on]
    if kind != "comment" and chat.capability == "write" and not chat.restriction:
        # Where it writes already, a pull request that it does not watch was dropped, or is only to be reviewed.
        return [key for key in links if chat.repos[key.repo].read_only]
    return links


def needs_new_branch(prs: Sequence[PrFacts]) -> bool:
    return not prs or any(pr.state == "merged" for pr in prs)
