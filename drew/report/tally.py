"""Goes through the chats once, and keeps only sums, so that a large archive need not fit in memory."""

from collections import defaultdict
from dataclasses import dataclass, field

from drew.model.chat import Chat
from drew.model.history import Charge
from drew.model.prs.pr_key import PrKey
from drew.model.report import PrOutcome
from drew.permissions.budgets.spend import day_of
from drew.prs.subject import subject_of
from drew.report.charges import charged_usd, usual_person
from drew.report.people import People
from drew.report.pull_requests import PrLife
from drew.report.watch_records import all_watches, record_of_older

# Amounts are rounded to millionths at each step.
ROUNDING_USD = 0.0005


@dataclass
class Share:
    """What a repository or a person had in the period."""

    usd: float = 0
    turns: set[tuple[str, int]] = field(default_factory=set)
    has_undated_spend: bool = False
    is_estimate: bool = False


@dataclass(frozen=True)
class Undated:
    """Turns of a chat that have no charge: it is from ledger format 1, or was restored."""

    chat_id: str
    repo: str
    person: str
    usd: float
    turns: frozenset[int]
    is_in_period: bool
    is_estimate: bool


class Tally:
    def __init__(self, since: float, people: People) -> None:
        self._since = since
        self._first_day = day_of(since)
        self._people = people
        self.prs: defaultdict[PrKey, PrLife] = defaultdict(PrLife)
        self.total = Share()
        self.by_repo: defaultdict[str, Share] = defaultdict(Share)
        self.by_person: defaultdict[str, Share] = defaultdict(Share)
        self.repo_names: dict[str, str] = {}
        self.undated: list[Undated] = []
        self.no_pr_usd = 0.0
        self.no_pr_is_estimate = False
        # The charges of the period's days, with those of the first day that came before the period.
        self.whole_days_usd = 0.0

    def add(self, chat: Chat) -> None:
        self._people.learn_names(chat)
        for key, work in chat.repos.items():
            self.repo_names[key] = work.name
        for charge in chat.history.charges:
            self._add_charge(chat, charge)
        self._add_watches(chat)
        self._add_undated(chat)
        if chat.subject_title and (subject := subject_of(chat)) and subject in self.prs:
            self.prs[subject].subject_title = chat.subject_title

    def shares_of(self, repo: str, person: str) -> tuple[Share, Share, Share]:
        return self.total, self.by_repo[repo], self.by_person[self._people.identity(person)]

    def _add_charge(self, chat: Chat, charge: Charge) -> None:
        turn, is_in_period = (chat.id, charge.turn), charge.at >= self._since
        usd = charge.usd / (len(charge.prs) or 1)
        is_estimate = chat.budget.is_estimate and usd > 0
        if charge.day >= self._first_day:
            self.whole_days_usd += charge.usd
        for key in charge.prs:
            pr = self.prs[key]
            pr.turns.add(turn)
            pr.usd += usd
            pr.is_estimate |= is_estimate
            pr.first_charge = min(pr.first_charge or (charge.at, charge.person), (charge.at, charge.person))
            if is_in_period:
                pr.period_usd += usd
                pr.period_is_estimate |= is_estimate
                pr.has_turn_in_period = True
        if not is_in_period:
            return
        if not charge.prs:
            self.no_pr_usd += usd
            self.no_pr_is_estimate |= is_estimate
        for repo in [key.repo for key in charge.prs] or [chat.work.key]:
            for share in self.shares_of(repo, charge.person):
                share.usd += usd
                share.is_estimate |= is_estimate
                share.turns.add(turn)

    def _add_watches(self, chat: Chat) -> None:
        records = list(chat.history.watches)
        still_open = {record.key for record in records if record.outcome == "open"}
        records += [record_of_older(chat, watch) for key, watch in all_watches(chat).items() if key not in still_open]
        for record in records:
            self.prs[record.key].records.append(record)
        recorded = {record.key for record in records}
        for work in chat.repos.values():
            for end in work.ended:
                key = PrKey(work.key, end.pr)
                if key in recorded:
                    continue
                if chat.updated_at < self._since:
                    self.prs[key].lacks_charges = True
                    continue
                outcome: PrOutcome = "merged" if end.merged else "closed" if end.closed else "unknown"
                self.prs[key].unrecorded = outcome, usual_person(chat), chat.created_at >= self._since

    def _add_undated(self, chat: Chat) -> None:
        charges = chat.history.charges
        usd = charged_usd(chat) - sum(charge.usd for charge in charges)
        if usd < ROUNDING_USD:
            return
        for key in {*(one.key for one in chat.history.watches), *(key for charge in charges for key in charge.prs)}:
            self.prs[key].lacks_charges = True
        if chat.updated_at >= self._since:
            ended = range(1, chat.turns + (0 if chat.run else 1))
            turns = frozenset(ended) - {charge.turn for charge in charges}
            is_in_period = chat.created_at >= self._since
            self.undated.append(
                Undated(chat.id, chat.work.key, usual_person(chat), usd, turns, is_in_period, chat.budget.is_estimate)
            )
