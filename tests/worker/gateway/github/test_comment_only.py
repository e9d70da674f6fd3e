"""What the GitHub door lets a comment turn do."""

from tests.conftest import in_memory
from tests.worker.gateway.github.test_door import open_door
from tests.worker.gateway.test_merge_by_proxy import SHOP, mutate

pytestmark = in_memory


async def test_it_comments_reviews_and_replies_and_does_nothing_else(world):
    world.use_github_app()
    async with open_door(world) as turn:
        pr = turn.pr
        turn.change_grant(capability="comment")
        thread, pull = pr.inline("Why?"), f"{SHOP}/pulls/{pr.number}"
        for method, path, body in [
            ("PATCH", pull, {"title": "Mine"}),
            ("PATCH", pull, {"state": "closed"}),
            ("POST", f"{pull}/reviews", {"event": "APPROVE"}),
            ("POST", f"{pull}/requested_reviewers", {"reviewers": ["bob"]}),
            ("POST", f"{SHOP}/pulls", {"head": "drew/x", "base": "main", "title": "Fix"}),
            ("POST", f"{SHOP}/actions/runs/1/rerun", {}),
            ("POST", f"{SHOP}/issues/999/comments", {"body": "Hello"}),
            ("DELETE", f"{SHOP}/issues/{pr.number}/labels/drew:hands-off", {}),
        ]:
            assert "DREW refused" in (await turn.call(method, path, body)).text, path
        assert "(comment-only)" in await mutate(turn, "resolveReviewThread", threadId=thread.node_id)
        assert world.github.writes == []

        await mutate(turn, "addComment", subjectId=pr.node_id, body="One thing.")
        await mutate(turn, "addPullRequestReviewThreadReply", pullRequestReviewThreadId=thread.node_id, body="Tax.")
        await turn.call("POST", f"{pull}/reviews", {"event": "COMMENT", "body": "Fine."})
        assert (pr.comments[-1].body, thread.comments[-1].body, pr.reviews[-1].body) == ("One thing.", "Tax.", "Fine.")
