"""Comments, reviews and an issue's events, from GitHub's JSON."""

from drew.github.comments.marker import marker_in
from drew.github.comments.requests import Candidate, Changed, History, Revision
from drew.github.comments.slash_command import LABEL, addressed_text
from drew.github.values import Json, dig, nodes, seconds
from drew.model.front_ends.github import GitHubRequest, RequestSource
from drew.model.front_ends.origin import GitHubPlace
from drew.secret_shapes import without_secret_shapes

_HUNK_LINES = 12

HISTORY = """
query CommentHistory($id: ID!) {
  node(id: $id) {
    ... on Comment {
      body createdAt lastEditedAt
      userContentEdits(first: 100) { totalCount nodes { editedAt diff editor { __typename login } } }
    }
    ... on PullRequestReview { submittedAt }
    ... on PullRequestReviewComment { pullRequestReview { submittedAt } }
  }
}"""
ISSUE_EDITED = """
query IssueEdited($id: ID!) { node(id: $id) { ... on Issue { lastEditedAt } } }"""


def command_in(repo: str, source: RequestSource, writing: Json, plain_too: bool = False) -> Candidate | None:
    body = writing.get("body") or ""
    text = addressed_text(body)
    # Under a personal token, only the marker tells DREW's comments from those of the token's owner.
    if (text is None and not plain_too) or marker_in(body) or not _is_person(writing.get("user")):
        return None
    number = int((writing.get("issue_url") or writing["pull_request_url"]).rpartition("/")[2])
    is_in_thread = source == "review_comment"
    request = GitHubRequest(
        source=source,
        source_id=writing["id"],
        place=GitHubPlace(repo, number, (writing.get("in_reply_to_id") or writing["id"]) if is_in_thread else 0),
        login=writing["user"]["login"],
        text=text or "",
        is_plain=text is None,
        written_at=seconds(writing.get("submitted_at") or writing.get("created_at")),
        link=writing["html_url"],
        quoted=without_secret_shapes(_lines_of(writing)) if is_in_thread else "",
    )
    return Candidate(request, writing["node_id"])


def labelling_in(place: GitHubPlace, web_url: str, event: Json) -> Candidate | None:
    if not _is_person(event.get("actor")):
        return None
    request = GitHubRequest(
        source="label",
        source_id=event["id"],
        place=place,
        login=event["actor"]["login"],
        text="",
        written_at=seconds(event["created_at"]),
        link=f"{web_url}/{place.repo}/issues/{place.number}#event-{event['id']}",
    )
    return Candidate(request)


def is_drews_label(label: Json | None) -> bool:
    return (dig(label, "name") or "").lower() == LABEL


def changed_from(item: Json) -> Changed:
    return Changed(
        number=item["number"],
        updated_at=seconds(item["updated_at"]),
        is_pr="pull_request" in item or "head" in item,
        has_label=any(map(is_drews_label, item.get("labels") or ())),
    )


def history_from(node: Json) -> History:
    review = node.get("pullRequestReview") or node
    published_at = seconds(review.get("submittedAt", node["createdAt"]))
    if not node.get("lastEditedAt"):
        return History(body=node["body"], published_at=published_at)
    # GitHub lists the newest first, and the original text as the oldest. It calls the whole of each text `diff`.
    edits = nodes(node, "userContentEdits")[::-1]
    edits.sort(key=lambda edit: edit["editedAt"])
    revisions = tuple(Revision(_editor(edit), seconds(edit["editedAt"]), edit.get("diff") or "") for edit in edits)
    is_whole = len(edits) > 1 and len(edits) == dig(node, "userContentEdits", "totalCount")
    return History(body=node["body"], published_at=published_at, revisions=revisions if is_whole else None)


def _editor(edit: Json) -> str:
    """GraphQL gives a bot's login without its suffix, and a person may have the same one."""
    return str(dig(edit, "editor", "login")) if dig(edit, "editor", "__typename") == "User" else ""


def _is_person(user: Json | None) -> bool:
    return user is not None and user.get("type") == "User" and user["login"] != "ghost"


def _lines_of(comment: Json) -> str:
    line = comment.get("line") or comment.get("original_line")
    place = f"{comment['path']}, line {line}" if line else comment["path"]
    return "\n".join(
        [f"The review thread is on {place}.", *(comment.get("diff_hunk") or "").splitlines()[-_HUNK_LINES:]]
    )
