from drew.github_in import marks
from drew.model.front_ends.github import GitHubRequest
from drew.model.front_ends.origin import GitHubPlace
from drew.model.state import empty_state

REPO, DAY_S = "acme/shop", 86400


def test_a_request_that_was_forgotten_is_not_taken_again_when_an_edit_brings_it_back():
    place = GitHubPlace(REPO, 1)
    old = GitHubRequest(source="comment", source_id=1, place=place, login="bob", text="why?", written_at=10, link="")
    state = marks.with_read(marks.with_begun(empty_state(), REPO, 5, {}), REPO, [old], (), {"comment": 10})
    assert state.github.inbox == (old,)

    state = marks.with_old_requests_forgotten(state.with_github(inbox=()), REPO, 3 * DAY_S)

    assert not state.github.marks[REPO].taken
    assert not marks.with_read(state, REPO, [old], (), {}).github.inbox
