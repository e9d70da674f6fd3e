"""What the simulation takes on trust from its comments in memory. Each test also runs on the real adapter."""

import pytest

from drew.errors import DrewError
from drew.github.comments.marker import Marker, with_marker
from drew.model.front_ends.origin import GitHubPlace
from engine.github.comments import WebComments
from tests.engine.github.conftest import shop
from tests.sim.memory.comments import CommentBoard, MemoryComments

__all__ = ["shop"]

REPO = "acme/shop"


@pytest.mark.parametrize("kind", ["real", "memory"])
async def test_comments_come_back_in_order_with_their_markers_until_the_place_is_locked(kind, shop):
    shop.repo.commit("alice/tax", {"tax.py": "1"}, start="main")
    pr, board = shop.github.open_pr("alice/tax"), CommentBoard()
    board.outsiders.add("mallory")
    comments = WebComments(shop.credentials) if kind == "real" else MemoryComments(board)
    thread = GitHubPlace(REPO, pr.number, pr.inline("", path="tax.py").comments[0].database_id)

    for part, place in enumerate((thread.conversation, thread)):
        await comments.post(place, with_marker("Hi.", Marker("ab", part)))
    found = (await comments.conversation(thread.conversation)).comments
    assert [(one.marker.part, one.review_thread) for one in found if one.marker] == [(0, 0), (1, thread.review_thread)]
    assert [await comments.may_write(REPO, login) for login in ("alice", "mallory")] == [True, False]
    assert not await comments.is_public(REPO)

    pr.locked = True
    board.locked.add(thread.conversation)
    with pytest.raises(DrewError, match="locked"):
        await comments.post(thread.conversation, "Hi.")
