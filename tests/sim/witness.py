"""What really happened in a run, kept apart from what the engine believes. The promises are judged on this."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from drew.claude.prices import cost_usd
from drew.events.operator import WatchAdded
from drew.events.turns import TurnAbandoned, TurnEnded
from drew.model.front_ends.origin import SlackThread, Terminal, ThreadId
from drew.model.posts.access import Restricted
from drew.model.state import empty_state
from drew.model.turns.turn import TurnId
from drew.slack.events import MessageTurnedAway, ThreadCompared
from tests.sim.people import MEMBERS
from tests.sim.promises import grant, in_force, questions, steering, twice, workspaces


@dataclass
class Said:
    """A message to DREW, in Slack or from the operator."""

    tag: str
    user: str
    thread_id: ThreadId | None = None
    ts: str = ""
    may_be_request: bool = False
    is_deleted: bool = False
    # DREW serves its channel.
    is_served: bool = True
    # It asks for a review, and says not to push.
    forbids_push: bool = False
    # It is a correction that says not to push.
    takes_pushes_away: bool = False
    text: str = ""

    @property
    def is_owed_something(self):
        return self.is_served and self.user in MEMBERS and not self.is_deleted

    @property
    def id(self):
        return f"{self.thread_id.channel}:{self.ts}"


@dataclass
class Run:
    """One container. `subject` stays the same when other steps are left out of a script, so its agent does too."""

    name: str
    subject: str
    container: object
    tags: list[str]
    # Those that may not run again once it has finished. A restore leaves only those whose end Slack shows.
    final_tags: list[str]
    # It came to an end that is no reason to run its messages again.
    has_finished: bool = False
    # The tags of the messages that reached it while it ran, and of those that its result has shown.
    entered: list[str] = field(default_factory=list)
    reported: list[str] = field(default_factory=list)
    # It has ended in a local chat, where its folder alone says that the operator's messages are done.
    is_recorded_locally: bool = False
    # If its container outlived a restore, the tag of each message up to then.
    said_before_restore: set = field(default_factory=set)
    # The ids of its messages that a routine wrote. They have no tags.
    routine_ids: list[str] = field(default_factory=list)


@dataclass
class Witness:
    world: object
    # The ledger as it is stored.
    state: object = field(default_factory=empty_state)
    said: dict = field(default_factory=dict)
    runs: dict = field(default_factory=dict)
    # Every chat that there has been and every post that was queued, as they last were, by id.
    chats: dict = field(default_factory=dict)
    posts: dict = field(default_factory=dict)
    former_ids: dict = field(default_factory=lambda: defaultdict(set))
    # For each message that the ledger has let go of, the posts that the same commit queued.
    closings: dict = field(default_factory=dict)
    # The same, for a correction that a turn answered before the router had read it.
    early_closings: dict = field(default_factory=dict)
    # The turns whose answer is not to be posted, because one of their messages was deleted.
    withdrawn: set = field(default_factory=set)
    # For each pull request, the heads on which a turn was claimed or a person was asked.
    attended: dict = field(default_factory=lambda: defaultdict(set))
    # The turn that opened each pull request, and the one that each of the watcher's causes got.
    opened_prs: dict = field(default_factory=dict)
    claims: dict = field(default_factory=dict)
    # Each chat and repository for which the operator has added a watch.
    named_by_operator: set = field(default_factory=set)
    first_pushers: dict = field(default_factory=dict)
    # The pull request and head that each `ready` post offers, by the post's id, and those that a writer approved.
    offers: dict = field(default_factory=dict)
    approvals: list = field(default_factory=list)
    billed_usd: Counter = field(default_factory=Counter)
    # For each turn, the keys of the model calls that the ledger has had, and how many were sent.
    calls_stored: dict = field(default_factory=lambda: defaultdict(set))
    calls_sent: Counter = field(default_factory=Counter)
    router_usd: float = 0
    _subjects: Counter = field(default_factory=Counter)
    # The messages that the ledger still owes something, each with its thread.
    open: dict = field(default_factory=dict)
    # By its ts, each question as it first appeared, and those whose click was taken.
    shown_questions: dict = field(default_factory=dict)
    clicked: set = field(default_factory=set)
    # The turns that could only read, from their start or since a change of the config or of someone's access.
    read_turns: set = field(default_factory=set)
    # The chats that a restore has changed or lost.
    set_back: set = field(default_factory=set)
    # What each turn that has ended was billed. Its folder has that, so no restore takes it back.
    turn_usd: Counter = field(default_factory=Counter)
    ended_turns: set = field(default_factory=set)
    # For each message that was waiting when its thread was told that the channel is shared, the line that did.
    told_of_sharing: dict = field(default_factory=dict)
    # The address of each pull request that was watched, with each time that a watch on it began.
    armings: set = field(default_factory=set)
    # The messages whose answer or line was in Slack when a backup was restored.
    ended_for_good: set = field(default_factory=set)
    # For each of those, the paths of the files that were to follow its answer.
    files_owed: dict = field(default_factory=dict)
    # Each run and tag whose answer had begun to appear at a restore, while its end, such as a question, had not.
    half_answered: set = field(default_factory=set)

    def on_commit(self, event, state):
        before, self.state = self.state, state
        changed = [chat for chat in state.chats.values() if before.chats.get(chat.id) is not chat]
        queued = queued_posts(state, changed)
        new = [(place, post) for place, post in queued if post.id not in self.posts]
        self._follow_renumbered(before, new)
        self.posts |= {post.id: post for _, post in queued}
        self.world.note(f"commit: {type(event).__name__}", *(type(post.content).__name__ for _, post in new))
        self.world.reach.on_commit(event, changed, [post for _, post in new], state.routines)

        if isinstance(event, TurnAbandoned) or (isinstance(event, TurnEnded) and event.outcome.ending == "given_up"):
            for container in self.world.host.running(
                event.turn.chat if isinstance(event, TurnAbandoned) else event.chat_id
            ):
                container.is_orphan = True
        questions.check_click(self, event, before)
        if isinstance(event, MessageTurnedAway):
            self._excuse_if_told(event.message, before)
        if isinstance(event, ThreadCompared):
            twice.forget_claims_taken_back(self, before)
        if isinstance(event, WatchAdded):
            self.named_by_operator.add((event.chat.id, event.pr.key.repo))
        if isinstance(event, TurnEnded):
            ended = state.chats[event.chat_id]
            steering.check_turn_ended(self, before.chats[ended.id], ended)
            self._note_end(before.chats[ended.id])
            for early in set(ended.answered_early) - set(before.chats[ended.id].answered_early):
                self.early_closings[early.message_id] = [post for at, post in new if at == _place(ended.origin)]
        was_open, self.open = self.open, open_messages(state)
        self._note_sharing(new)
        for message_id, place in was_open.items():
            if message_id not in self.open and message_id not in self.ended_for_good:
                posts = [post for at, post in new if at == place] or self.told_of_sharing.get(message_id, [])
                # An early answer is kept, because a restore can make its message leave again.
                self.closings[message_id] = place, self.early_closings.get(message_id, []) + posts
        for chat in changed:
            self._on_chat_changed(self.chats.get(chat.id), chat)
            self.chats[chat.id] = chat
            self.armings.update((watch.url, watch.armed_at) for watch in chat.watches)
        for _, post in new:
            if type(post.content).__name__ in ("Stalled", "OutOfWakes", "OutOfAttempts", "PrUnreadable"):
                self._attend(post.content.pr.number)

    def _note_end(self, chat):
        """The ledger has this turn's result, so its messages are done with, whatever an earlier restore reopened."""
        turn = TurnId(chat.id, chat.run.number)
        self.ended_turns.add(turn)
        for run in self.runs.values():
            if run.container.spec.turn == turn:
                run.final_tags = [tag for tag in run.tags if (run.name, tag) not in self.half_answered]
                run.is_recorded_locally = isinstance(chat.origin, Terminal)

    def _note_sharing(self, new):
        """That line is the answer to whatever was written in the thread, and had not been taken, before it."""
        for place, post in new:
            if isinstance(post.content, Restricted) and post.content.reason == "shared_channel":
                written = self.world.slack.messages[place.channel].items()
                in_thread = (ts for ts, one in written if one.get("thread_ts", ts) == place.thread_ts)
                waiting = (f"{place.channel}:{ts}" for ts in in_thread)
                self.told_of_sharing |= {key: [post] for key in waiting if key not in self.closings}

    def _excuse_if_told(self, message, before):
        """A person is told once a day that a channel is not served, and not at each mention."""
        if any((one.author, one.thread_id.channel) == (message.user, message.channel) for one in before.notices):
            for said in (said for said in self.said.values() if said.ts == message.ts):
                said.is_served = False

    def _follow_renumbered(self, before, new):
        """A post is queued again under a new id if it was set aside, or if Slack shows another under its own."""
        if new:
            still_queued = {post.id for _, post in queued_posts(self.state, self.state.chats.values())}
            gone = [one for one in queued_posts(before, before.chats.values()) if one[1].id not in still_queued]
            for place, post in new:
                for old in (old for at, old in gone if (at, old.content) == (place, post.content)):
                    self.former_ids[post.id] |= {old.id, *self.former_ids[old.id]}

    def _on_chat_changed(self, before, chat):
        workspaces.check_session(self, before, chat)
        if before and before.answered_early:
            steering.note_second_turns(self, before, chat)
        self.offers |= {watch.offer.post_id: (watch.key, watch.offer.head) for watch in chat.watches if watch.offer}
        if not chat.run:
            return
        self.calls_stored[chat.id, chat.run.number].update(chat.run.usage)
        if chat.run.capability == "read":
            self.read_turns.add((chat.id, chat.run.number))
        if chat.run.is_withdrawn:
            self.withdrawn.add((chat.id, chat.run.number))
        # After a restore, the turn folders can raise the count past the run's own number.
        if before is None or before.turns != chat.turns == chat.run.number:
            twice.check_claim(self, before, chat)
            grant.check_claim(self, chat)
            for message in chat.run.messages:
                if message.cause:
                    self._attend(message.cause.pr)

    def _attend(self, number):
        for key, pr in self.world.github.prs.items():
            if key.number == number:
                self.attended[key].add(pr.head)

    def on_launch(self, container, tags):
        about = tags[0] if tags else f"the watcher on {container.spec.branch}"
        self._subjects[about] += 1
        run = Run(f"run{len(self.runs) + 1}", f"{about}, {self._subjects[about]}", container, tags, tags)
        turn = container.spec.turn
        claimed = self.chats[turn.chat].run
        run.routine_ids = [one.id for one in claimed.messages if one.routine] if claimed else []
        self.world.note(f"{run.name} starts: turn {turn.number} of chat {turn.chat[-4:]}, for", *tags or [about])
        twice.check_launch(self, run)
        in_force.check_launch(self, run)
        workspaces.check_launch(self, run)
        grant.check_launch(self, run)
        self.runs[container] = run
        return run

    def on_discard(self, chat_id):
        workspaces.check_deletion(self, chat_id)

    def on_grant(self, container, granted):
        grant.check_grant(self, self.runs[container], granted)
        in_force.check_grant(self, self.runs[container], granted)
        steering.check_grant(self, self.runs[container], granted)

    def on_entry(self, container, tag):
        run = self.runs[container]
        self.world.note(f"{tag} enters {run.name}")
        steering.check_entry(self, run, tag)
        run.entered.append(tag)

    def on_model_call(self, container, usage):
        self.calls_sent[container.spec.turn] += 1
        grant.check_model_call(self, container.spec.turn)
        self.on_billed(container.spec.turn, usage)

    def on_billed(self, turn, usage):
        usd = cost_usd([usage], {})
        self.billed_usd[turn.chat] += usd
        self.turn_usd[turn] += usd

    def on_router_call(self, usd):
        grant.check_daily_cap(self)
        self.router_usd += usd

    def on_push(self, container, repo, branch):
        self.world.note(f"{self.runs[container].name} pushes {branch} in {repo}")
        grant.check_push(self, self.runs[container], repo, branch)
        steering.check_push(self, self.runs[container])
        self.first_pushers.setdefault((repo, branch), container.spec.turn.chat)

    def on_pr_opened(self, container, key):
        self.world.note(f"{self.runs[container].name} opens {key}")
        self.opened_prs[key] = container.spec.turn


def _posts_of(chat):
    return (*chat.outbox.posts, *(chat.restriction.posts if chat.restriction else ()))


def _place(origin):
    return origin.id if isinstance(origin, SlackThread) else None


def queued_posts(state, chats):
    in_chats = [(_place(chat.origin), post) for chat in chats for post in _posts_of(chat)]
    return in_chats + [(loose.thread_id, loose.post) for loose in state.loose_posts]


def open_messages(state):
    found = {message.id: message.thread_id for message in state.inbox}
    for chat in state.chats.values():
        running = chat.run.messages if chat.run and not chat.run.is_stopping else ()
        waiting = (*chat.pending, *(chat.restriction.messages if chat.restriction else ()))
        # A request from GitHub is judged by what GitHub shows.
        from_people = (message for message in (*running, *waiting) if not message.cause and not message.reply_to)
        found |= {message.id: _place(chat.origin) for message in from_people}
    return found
