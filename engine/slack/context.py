"""What was said in a thread that the session has not heard."""

from dataclasses import dataclass

from drew.attachments import within_limits
from drew.chat import FOOTER, Binding, Chat, Run
from drew.frame import Remark
from drew.slack_message import SlackMessage, from_history
from engine.slack.workspace import PROGRESS_ID, SlackWorkspace, delivery_id


@dataclass(frozen=True)
class ThreadContext:
    remarks: list[Remark]
    people: list[str]
    newest_ts: str


async def thread_context(slack: SlackWorkspace, binding: Binding, chat: Chat, run: Run) -> ThreadContext:
    """For a warm turn, what people said to each other since the last one. For a cold turn, everything."""
    me = await slack.identity()
    thread = await slack.replies(binding, chat.context_ts if run.resume else "")
    coming = {message.ts for message in (*run.messages, *chat.pending)}

    def is_history(message: SlackMessage) -> bool:
        """A message to DREW that has yet to get its own turn is not history."""
        return not run.resume and message.ts not in coming and (chat.has_seen(message.ts) or message.user == me.user)

    remarks, people = [], []
    for message in filter(
        None, (from_history(raw, binding.channel) for raw in thread if not delivery_id(raw).startswith(PROGRESS_ID))
    ):
        if (message.user == me.user or message.addresses(me.user)) and not is_history(message):
            continue
        text = await slack.readable("\n".join(filter(None, (message.text, message.quoted))))
        if message.bot:
            remarks.append(
                Remark("DREW" if message.user == me.user else f"{message.bot} (a bot)", FOOTER.sub("", text))
            )
            continue
        person = await slack.person(message.user)
        people.append(person.id)
        if person.standing == "member":
            remarks.append(Remark(f"{person.name} <@{person.id}>", text, within_limits(message.files)[0]))
        else:
            remarks.append(Remark("Someone who is not a member of this workspace", "(left out)"))
    return ThreadContext(remarks, people, thread[-1]["ts"] if thread else "")
