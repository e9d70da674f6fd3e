"""A transfer copies an issue's comments and labels under new ids, so the markers that came along name none of them."""

from collections.abc import Collection

from drew.comments.conversation import Comment, Conversation
from drew.github.comments.slash_command import addressed_text
from drew.model.front_ends.github import GitHubRequest, request_id, source_of


def commands_in(conversation: Conversation) -> list[Comment]:
    return [one for one in conversation.comments if not one.is_bot and addressed_text(one.body) is not None]


def was_answered_before_transfer(request: GitHubRequest, conversation: Conversation, writers: Collection[str]) -> bool:
    """Requests are answered in order, so each former id stands for the oldest command that is still open."""
    if request.source == "label":
        return any(source_of(one)[0] == "label" for marker in conversation.markers for one in marker.settled)
    commands = {request_id(one.source, one.id) for one in commands_in(conversation) if one.login in writers}
    still_open: list[str] = []
    for comment in conversation.comments:
        if (own_id := request_id(comment.source, comment.id)) in commands:
            still_open.append(own_id)
        for settled in comment.marker.settled if comment.marker else ():
            if settled in still_open:
                still_open.remove(settled)
            elif source_of(settled)[0] == "comment":
                still_open = still_open[1:]
    return request.id not in still_open
