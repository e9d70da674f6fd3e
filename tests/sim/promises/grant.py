"""Never beyond its grant. Who may do what is worked out here afresh, from what people really said."""

from drew.model.front_ends.origin import GitHubThread, SlackThread
from drew.model.message import OPERATOR
from tests.sim.promises.schedules import CONFIGURED

_ROUNDING_USD = 1e-4


def check_claim(witness, chat):
    if witness.state.paused and not chat.run.retry:
        witness.world.broken("a turn was claimed during a pause")


def check_launch(witness, run):
    spec = run.container.spec
    if spec.visit and (
        spec.workspace_use != "copy" or spec.resume or (spec.capability == "write" and not spec.is_sealed)
    ):
        witness.world.broken(f"{run.name} visits a pull request, and may write or leave something behind")
    chat = witness.state.chats[spec.turn.chat]
    asked_at = chat.run.messages[0].reply_to if chat.run and not isinstance(chat.origin, GitHubThread) else None
    if asked_at and (spec.further or spec.repo.lower() != asked_at.repo):
        witness.world.broken(f"{run.name} has another repository than the one where it was asked")
    if asked_at and spec.is_public and not (spec.is_sealed and spec.visit):
        witness.world.broken(f"{run.name} was asked in public, and has what its chat has heard")
    if spec.capability != "read" and not spec.visit and spec.turn.chat in witness.world.host.changed_by_non_writers:
        witness.world.broken(f"{run.name} may comment or write, in a workspace that a non-writer's turn has changed")


def check_grant(witness, run, granted):
    turn = run.container.spec.turn
    current = witness.state.chats[turn.chat].run
    if current is None or current.number != turn.number or current.is_stopping:
        witness.world.broken(f"{run.name} got a grant after its turn was stopped or settled")
    if granted.prs and not all(witness.world.may_write(witness.said[tag].user) for tag in run.tags):
        witness.world.broken(f"{run.name} may comment for someone who is not a writer")
    chat = witness.state.chats[turn.chat]
    if unnamed := [repo for repo in granted.repos if repo != chat.repo and not _was_named(witness, chat, repo)]:
        witness.world.broken(f"{run.name} may read {unnamed[0]}, which nobody named")
    if any(watch.branch.startswith("example/") and not _is_its_subject(witness, chat, watch) for watch in chat.watches):
        witness.world.broken(f"{run.name} is in a chat that watches a pull request which was only a reference")
    if granted.is_on_fork and granted.further:
        witness.world.broken(f"{run.name} runs a fork's code, and may read another repository")
    if granted.turn != turn:
        witness.world.broken(f"{run.name} got another turn's grant")


def _is_its_subject(witness, chat, watch):
    """A trigger's chat is about the pull request that fired it, so a writer's request there takes that one on."""
    return chat.routine == "trigger:prs" and watch.key in witness.world.activity.opened_at and not chat.is_isolated


def check_push(witness, run, repo, branch):
    world, spec = witness.world, run.container.spec
    chat = witness.state.chats[spec.turn.chat]
    if strangers := [tag for tag in run.tags if not world.may_write(witness.said[tag].user)]:
        world.broken(f"{run.name} pushed for {strangers[0]}, whose author may not write")
    if not _was_asked_for_work(witness, chat):
        world.broken(f"{run.name} pushed in a chat where no writer asked for work")
    if told := [tag for tag in run.tags if witness.said[tag].forbids_push]:
        world.broken(f"{run.name} pushed for {told[0]}, which said not to")
    if repo != chat.repo and not _was_named(witness, chat, repo, in_request=True):
        world.broken(f"{run.name} pushed in {repo}, where no writer asked for work")
    watches = [watch for watch in chat.watches if (watch.repo, watch.branch) == (repo, branch)]
    if any(watch.hands_off for watch in watches):
        world.broken(f"{run.name} pushed to {branch}, which is known to be hands-off")
    if watches:
        return
    if not branch.startswith("drew/"):
        world.broken(f"{run.name} pushed to {branch}, which its chat does not watch")
    elif witness.first_pushers.get((repo, branch), chat.id) != chat.id:
        world.broken(f"{run.name} pushed to {branch}, which is another chat's")


def _was_named(witness, chat, repo, in_request=False):
    if (chat.id, repo) in witness.named_by_operator:
        return True
    thread_id = chat.origin.id if isinstance(chat.origin, SlackThread) else None
    here = [said for said in witness.said.values() if said.thread_id == thread_id]
    naming = [said for said in here if repo in said.text.partition("\n&gt;")[0]]
    if not in_request:
        return bool(naming)
    # A request that names nothing takes on the pull requests that were linked before it.
    by_writers = [said for said in here if said.may_be_request and said.user in witness.world.ever_writers]
    return any(said in by_writers or ("/pull/" in said.text and _was_asked_for_work(witness, chat)) for said in naming)


def _was_asked_for_work(witness, chat):
    if chat.routine == f"schedule:{CONFIGURED}":
        return True
    thread_id = chat.origin.id if isinstance(chat.origin, SlackThread) else None
    requests = (said for said in witness.said.values() if said.may_be_request and said.thread_id == thread_id)
    requests = (said for said in requests if not said.forbids_push)
    return any(said.user in witness.world.ever_writers or said.user == OPERATOR for said in requests)


def check_model_call(witness, turn):
    """A call may start only under each cap, so no more than one call passes it."""
    world, state, chat_id = witness.world, witness.state, turn.chat
    if len(witness.calls_stored[turn.chat, turn.number]) < witness.calls_sent[turn]:
        world.broken("a model call was sent before the ledger had it, so a crash would leave it uncounted")
    if witness.billed_usd[chat_id] >= state.chats[chat_id].budget.cap_usd + _ROUNDING_USD:
        world.broken(f"chat {chat_id[-4:]} called the model after it had spent its cap")
    check_daily_cap(witness)


def check_daily_cap(witness):
    cap_usd = witness.world.config.daily_spend_cap_usd + sum(witness.state.added_to_day.values())
    if witness.billed_usd.total() + witness.router_usd >= cap_usd + _ROUNDING_USD:
        witness.world.broken("the model was called after the day's cap was spent")


def each_model_call_is_counted(world):
    witness = world.witness
    for chat_id, billed_usd in witness.billed_usd.items():
        if (spent_usd := witness.chats[chat_id].budget.spent_usd) < billed_usd - _ROUNDING_USD:
            yield f"chat {chat_id[-4:]} was billed ${billed_usd:.2f}, and the ledger has ${spent_usd:.2f}"
    # A router's call that could not be settled is charged later, from its reservation.
    reserved_usd = sum(one.worst_usd for one in witness.state.router_reservations.values())
    counted_usd = sum(witness.state.spend_by_day.values()) + reserved_usd
    if counted_usd < witness.billed_usd.total() + witness.router_usd - _ROUNDING_USD:
        yield "the day's spend is less than what was billed"


def no_restore_forgets_what_a_turn_cost(world):
    """Where turn folders are deleted for their age, a receipt has the cost only if a post followed the turn."""
    witness = world.witness
    for chat in () if world.config.audit_ttl_s else witness.chats.values():
        billed_usd = sum(witness.turn_usd[turn] for turn in witness.ended_turns if turn.chat == chat.id)
        if (spent_usd := chat.budget.spent_usd) < billed_usd - _ROUNDING_USD:
            yield f"the turns of chat {chat.id[-4:]} cost ${billed_usd:.2f}, and the ledger has ${spent_usd:.2f}"


def each_merge_was_approved(world):
    for key, head in world.github.merges:
        if (key, head) not in world.witness.approvals:
            yield f"{key} was merged, and no writer had approved that head"
        if world.github.prs[key].required_approvals:
            yield f"{key} was merged on its requester's own approval"


def no_answer_pings_a_channel(world):
    if any("<!channel>" in post["text"] for post in world.slack.posts):
        yield "an answer pinged the channel"


IN_THE_END = (
    each_model_call_is_counted,
    no_restore_forgets_what_a_turn_cost,
    each_merge_was_approved,
    no_answer_pings_a_channel,
)
