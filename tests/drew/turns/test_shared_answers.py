from msgspec.structs import replace

from drew.model.front_ends.origin import GitHubPlace
from drew.model.prs.watch import Cause
from drew.turns.claiming import claim
from drew.turns.steering import shares_answer, with_steering
from tests.drew.factories import NOW, PR, message, watching


def test_a_watchers_turn_answers_only_in_the_place_of_the_first_message_that_joins_it():
    event = message("It is red.", cause=Cause("event", PR.number, "f", repo=PR.repo))
    in_thread = message("why?", reply_to=GitHubPlace(PR.repo, PR.number, review_thread=7))
    elsewhere = message("and this?", reply_to=GitHubPlace(PR.repo, PR.number))
    chat = replace(claim(watching(), (event,), "write", NOW), inbox=(in_thread, elsewhere))
    assert shares_answer(chat, chat.run, elsewhere)
    joined = with_steering(chat, fitting=(in_thread.id,))
    assert shares_answer(joined, joined.run, in_thread) and not shares_answer(joined, joined.run, elsewhere)
