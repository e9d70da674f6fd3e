import pytest
from msgspec.structs import replace

from drew.events.turns import EngineStarted
from drew.github.listed_pr import ListedPr
from drew.model.chat import with_work
from drew.model.front_ends.origin import Terminal
from drew.model.prs.watch import PrToReview
from drew.routines.events import RunNotStarted
from drew.routines.runs import with_paused, with_resumed, with_routine
from drew.triggers.events import NewPrScreened, PrsListed, PrTriggerBegan
from drew.triggers.marks import id_of
from drew.triggers.new_prs import next_pr
from tests.drew.factories import NOW, after, chat, watching
from tests.drew.triggers.factories import config_with, started


def pr(number=1, **changes):
    return ListedPr(**{"number": number, "author": "alice", "created_at": NOW + 1, "updated_at": NOW + 1} | changes)


class Repo:
    def __init__(self, *chats, old=(), **keys):
        self.config = config_with({"on": "pr_opened", "capability": "write", **keys})
        (self.trigger,) = self.config.triggers
        self.state = after(started(self.config, *chats), PrTriggerBegan(self.trigger, old, NOW), config=self.config)

    def lists(self, *prs, now=NOW + 2, login="drew[bot]"):
        """The numbers of all that have had a run."""
        self.state = after(self.state, PrsListed(self.trigger, prs), config=self.config, now=now)
        while due := next_pr(self.state, self.trigger, now):
            screened = NewPrScreened(self.trigger, due, login, due.author != "mallory")
            self.state = after(self.state, screened, config=self.config, now=now)
        assert self.state.routines.of(id_of(self.trigger)).runs == len(self.state.routines.runs)
        return [run.prs[0].number for run in self.state.routines.runs]


@pytest.mark.parametrize("unfit", [{"is_draft": True}, {"hands_off": True}, {"state": "closed"}])
def test_a_pull_request_has_one_run_when_it_is_first_fit_for_one(unfit):
    repo = Repo()
    assert repo.lists(pr(**unfit)) == []
    assert repo.lists(pr(2, created_at=NOW + 9e6, updated_at=NOW + 9e6, state="merged")) == []
    assert repo.lists(pr()) == [1]
    repo.state = repo.state.with_routines(runs=(), known={})
    assert [repo.lists(pr(**unfit)), repo.lists(pr())] == [[], []]


def test_of_the_old_pull_requests_only_a_draft_gets_a_run():
    ready, same_second, draft = pr(1, created_at=NOW - 9), pr(2, created_at=NOW), pr(3, created_at=1, is_draft=True)
    repo = Repo(old=[ready, same_second, draft])
    assert repo.lists(replace(ready, is_draft=True), same_second, draft) == []
    assert repo.lists(ready, replace(draft, is_draft=False), pr(4, created_at=NOW - 5)) == [3]
    assert repo.state.routines.runs[0].due_at >= NOW


def test_one_that_the_list_shows_late_is_not_lost():
    repo = Repo()
    assert repo.lists(pr(2, updated_at=NOW + 60)) == [2]
    assert repo.lists(pr(1), pr(2)) == [2, 1]


@pytest.mark.parametrize(
    ("facts", "login", "expected"),
    [
        ({}, "drew[bot]", [("write", False)]),
        ({"branch": "drew/my-own-name"}, "drew[bot]", [("write", False)]),
        ({"author": "mallory"}, "drew[bot]", [("comment", True)]),
        ({"is_fork": True}, "drew[bot]", [("comment", True)]),
        ({"author": "dependabot[bot]", "by_bot": True}, "drew[bot]", [("comment", True)]),
        ({"author": "DREW[bot]", "by_bot": True}, "drew[bot]", []),
        ({"branch": "drew/fix"}, "alice", []),
        ({"branch": "alice/tax"}, "alice", [("write", False)]),
    ],
)
def test_who_opened_it_decides_what_its_run_may_do(facts, login, expected):
    repo = Repo()
    repo.lists(pr(**facts), login=login)
    assert [(run.capability, run.is_isolated) for run in repo.state.routines.runs] == expected


def test_a_pull_request_that_a_chat_works_on_gets_no_second_chat():
    reviewing = with_work(chat("B", capability="comment"), to_review=(PrToReview(2),))
    asked_about = with_work(chat("C"), started_on=(3,))
    of_another_trigger = with_work(chat("D", routine="trigger:other"), to_review=(PrToReview(4),), started_on=(4,))
    repo = Repo(replace(watching(), origin=Terminal()), reviewing, asked_about, of_another_trigger)
    assert repo.lists(*map(pr, range(1, 5))) == [3, 4]


def test_those_beyond_the_limit_wait_in_order_with_one_line():
    repo = Repo(max_per_hour=2)
    assert repo.lists(*map(pr, range(6, 0, -1))) == [1, 2]
    assert repo.lists(pr(3, state="closed"), pr(7), now=NOW + 3000) == [1, 2]
    assert repo.lists(now=NOW + 3700) == [1, 2, 4, 5]
    assert repo.lists(now=NOW - 86400) == [1, 2, 4, 5, 6, 7]
    assert [notice.line.is_queued for notice in repo.state.routines.notices] == [True]


def test_they_wait_through_a_pause():
    repo = Repo()
    repo.state = with_paused(repo.state, id_of(repo.trigger), "operator")
    assert repo.lists(pr()) == []
    repo.state = with_resumed(repo.state, id_of(repo.trigger))
    assert repo.lists() == [1]


def test_a_new_prompt_keeps_the_mark_and_a_removed_trigger_loses_it():
    repo = Repo()
    repo.lists(pr())
    reworded = config_with({"on": "pr_opened", "prompt": "Other words."})
    assert after(repo.state, EngineStarted(), config=reworded).triggers == repo.state.triggers
    removed = after(repo.state, EngineStarted(), config=config_with(triggers=None))
    assert (removed.triggers, removed.routines.runs) == ({}, ())


def refused_at(repo, now, *prs):
    """The numbers of the pull requests that get a run at this time. None of the runs can start."""
    repo.state = with_routine(repo.state, id_of(repo.trigger), runs=0)
    numbers = repo.lists(*prs, now=now)
    failures = [RunNotStarted(run.id, "Slack refused it.") for run in repo.state.routines.runs]
    repo.state = after(repo.state, *failures, config=repo.config, now=now)
    return numbers


def test_a_run_that_cannot_start_is_tried_again_ever_more_rarely_and_counts_as_one_failure():
    repo = Repo()
    assert refused_at(repo, NOW, pr()) == [1]
    minutes = (0.5, 1, 2, 3, 6, 7, 15, 31, 63, 127, 255, 511, 1023, 9999)
    tried = [minute for minute in minutes if refused_at(repo, NOW + 60 * minute, pr())]
    assert tried == [1, 3, 7, 15, 31, 63, 127, 255, 511, 1023]
    routine = repo.state.routines.of(id_of(repo.trigger))
    assert (routine.failures, routine.paused, routine.unstarted) == (1, None, ())


def test_the_runs_that_paused_a_trigger_start_when_it_is_resumed_if_they_are_still_fit():
    repo = Repo()
    assert refused_at(repo, NOW, pr(1), pr(2), pr(3)) == [1, 2, 3]
    assert refused_at(repo, NOW + 1, pr(2, is_draft=True)) == refused_at(repo, NOW + 9999) == []
    repo.state = with_resumed(repo.state, id_of(repo.trigger))
    assert refused_at(repo, NOW + 9999) == [1, 3]
    assert refused_at(repo, NOW + 9999, pr(2)) == [2]
