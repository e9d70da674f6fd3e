"""Makes the report from the ledger and the archived chats."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from statistics import fmean, median

from msgspec.structs import replace

from drew.config.schema import Config
from drew.model.chat import Chat
from drew.model.report import Figures, PrFigures, Report, Spend
from drew.model.state import State
from drew.permissions.budgets.spend import day_of
from drew.report.people import People
from drew.report.pull_requests import PrLife
from drew.report.tally import ROUNDING_USD, Share, Tally
from drew.wording import report as wording


def make_report(state: State, archived: Iterable[Chat], config: Config, since: float, now: float) -> Report:
    people = People(state, config)
    tally = Tally(since, people)
    # A revived chat keeps its file in the archive, and the ledger's copy is the newer.
    for chat in chain((chat for chat in archived if chat.id not in state.chats), state.chats.values()):
        tally.add(chat)
    prs = {key: pr for key, pr in tally.prs.items() if _is_listed(pr, since)}

    router_usd, unknown_usd = _router_and_unknown_usd(state, tally, since)
    spend = Spend(
        total_usd=round(tally.total.usd + router_usd + max(unknown_usd, 0), 6),
        driving_usd=round(sum(pr.period_usd for pr in prs.values() if pr.was_watched_since(since)), 6),
        reviews_usd=round(sum(pr.period_usd for pr in prs.values() if not pr.was_watched_since(since)), 6),
        no_pr_usd=round(tally.no_pr_usd, 6),
        router_usd=round(router_usd, 6),
        unknown_usd=round(max(unknown_usd, 0), 6),
    )
    _share_out_undated(tally, unknown_usd)
    spend = replace(spend, estimates=_estimates(tally, prs.values(), since))

    of_repo, of_person = defaultdict(list), defaultdict(list)
    for key, pr in prs.items():
        of_repo[key.repo].append(pr)
        of_person[people.identity(pr.person)].append(pr)
    repos = {key: tally.repo_names.get(key, key) for key in (*tally.by_repo, *of_repo)}
    labels = people.labels({*tally.by_person, *of_person})
    everything = Share(spend.total_usd, tally.total.turns, tally.total.has_undated_spend, tally.total.is_estimate)
    total = _figures("Total", everything, list(prs.values()), since)
    listed = (
        _pr_figures(repos[key.repo], key.number, labels[people.identity(pr.person)], pr) for key, pr in prs.items()
    )
    return Report(
        since=since,
        until=now,
        total=total,
        spend=spend,
        repositories=_rows(repos, tally.by_repo, of_repo, since),
        people=_rows(labels, tally.by_person, of_person, since),
        prs=tuple(sorted(listed, key=lambda pr: (-pr.period_usd, pr.repo, pr.number))),
        notes=wording.notes(total, spend, missing_from_ledger_usd=max(-unknown_usd, 0)),
    )


def _estimates(tally: Tally, prs: Iterable[PrLife], since: float) -> tuple[str, ...]:
    estimated = [pr for pr in prs if pr.period_is_estimate]
    fields = {
        "total_usd": tally.total.is_estimate,
        "driving_usd": any(pr.was_watched_since(since) for pr in estimated),
        "reviews_usd": any(not pr.was_watched_since(since) for pr in estimated),
        "no_pr_usd": tally.no_pr_is_estimate,
    }
    return tuple(name for name, is_estimate in fields.items() if is_estimate)


def _is_listed(pr: PrLife, since: float) -> bool:
    return pr.has_turn_in_period or pr.was_watched_since(since) or (pr.unrecorded is not None and not pr.records)


def _router_and_unknown_usd(state: State, tally: Tally, since: float) -> tuple[float, float]:
    """The second is what `spend_by_day` has beyond all charges. It is negative if that has lost some."""
    first_day, first_hour = day_of(since), f"{datetime.fromtimestamp(since):%Y-%m-%dT%H}"
    router = {when: usd for when, usd in state.router_spend.items() if when >= first_day}
    days_usd = sum(usd for day, usd in state.spend_by_day.items() if day >= first_day)
    unknown_usd = days_usd - tally.whole_days_usd - sum(router.values())
    router_usd = sum(usd for when, usd in router.items() if when == first_day or when >= first_hour)
    return router_usd, unknown_usd if abs(unknown_usd) >= ROUNDING_USD else 0


def _share_out_undated(tally: Tally, unknown_usd: float) -> None:
    """A chat that began in the period spent everything in it. But a rebuilt chat's spend is in no day's total."""
    is_in_days = sum(one.usd for one in tally.undated if one.is_in_period) <= unknown_usd + ROUNDING_USD
    for one in tally.undated:
        if not one.is_in_period and unknown_usd <= 0:
            continue
        for share in tally.shares_of(one.repo, one.person):
            if one.is_in_period and is_in_days:
                share.usd += one.usd
                share.is_estimate |= one.is_estimate
                share.turns |= {(one.chat_id, number) for number in one.turns}
            else:
                share.has_undated_spend = True


def _rows(
    names: Mapping[str, str], shares: Mapping[str, Share], prs: Mapping[str, Sequence[PrLife]], since: float
) -> tuple[Figures, ...]:
    rows = (_figures(name, shares.get(key, Share()), prs.get(key, ()), since) for key, name in names.items())
    return tuple(sorted(rows, key=lambda row: (-row.spend_usd, row.name)))


def _figures(name: str, share: Share, prs: Sequence[PrLife], since: float) -> Figures:
    driven = [pr for pr in prs if pr.was_watched_since(since)]
    outcomes = [pr.outcome for pr in driven]
    measured = [pr for pr in driven if pr.is_measured]
    times = [seconds for pr in driven if (seconds := pr.time_to_ready_s) is not None]
    unknown = sum(pr.outcome == "unknown" for pr in prs)
    return Figures(
        name=name,
        driven=len(driven),
        merged=outcomes.count("merged"),
        closed=outcomes.count("closed"),
        reviewed=sum(pr.has_turn_in_period and not pr.was_watched_since(since) for pr in prs),
        unknown_prs=unknown,
        unmeasured_prs=len(driven) - len(measured),
        median_time_to_ready_s=median(times) if times else None,
        turns_per_pr=round(fmean(len(pr.turns) for pr in measured), 2) if measured else None,
        usd_per_pr=round(fmean(pr.usd for pr in measured), 6) if measured else None,
        turns=len(share.turns),
        spend_usd=round(share.usd, 6),
        has_undated_spend=share.has_undated_spend,
        spend_is_estimate=share.is_estimate,
        usd_per_pr_is_estimate=any(pr.is_estimate for pr in measured),
    )


def _pr_figures(repo: str, number: int, person: str, pr: PrLife) -> PrFigures:
    return PrFigures(
        repo=repo,
        number=number,
        title=pr.title,
        person=person,
        outcome=pr.outcome,
        time_to_ready_s=pr.time_to_ready_s,
        relapses=sum(record.relapses for record in pr.records),
        turns=len(pr.turns) if pr.is_measured else None,
        cost_usd=round(pr.usd, 6) if pr.is_measured else None,
        period_usd=round(pr.period_usd, 6),
        is_estimate=pr.is_estimate,
    )
