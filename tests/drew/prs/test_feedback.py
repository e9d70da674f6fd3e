"""A conversation over several turns: each request is in exactly one turn's message."""

from msgspec.structs import replace

from drew.github.snapshot import Author
from tests.drew.factories import comment, review, snapshot
from tests.drew.prs.history import History

DREW = {"author": Author("drew-app", is_bot=True), "by_viewer": True}
RABBIT = Author("coderabbitai", is_bot=True)


class Conversation(History):
    def __init__(self):
        super().__init__()
        self.messages = []

    def _finish_turn(self, watch):
        if self.chat.run and self.chat.run.messages[0].cause.kind == "event":
            self.messages.append(self.chat.run.messages[0].quoted)
        super()._finish_turn(watch)

    def show(self, **changes):
        self.do("snapshot", snapshot(**changes))
        self.wait(10)

    def times_given(self, *comments):
        return [sum(text.count(one.body) for text in self.messages) for one in comments]


def test_more_than_fits_one_message_comes_whole_in_the_next_turns():
    remarks = [comment(f"Remark {number}: {'x' * 1000}.", RABBIT) for number in range(280)]
    talk = Conversation()
    talk.show(threads=tuple((remark,) for remark in remarks))
    assert len(talk.messages) == 3 and set(talk.times_given(*remarks)) == {1}
    assert talk.chat.watches[0].phase == "ready"


def test_a_reply_written_during_the_fix_outlives_drews_answer_and_the_resolving():
    first, late = comment("Round here."), comment("The same goes for refunds.")
    talk = Conversation()
    talk.show(threads=((first,),))
    talk.show(resolved_threads=((first, late, comment("Fixed.", **DREW), comment("Thanks!")),))
    assert talk.times_given(first, late) == [1, 1] and len(talk.messages) == 2
    assert "replying in bob's resolved thread" in talk.messages[1]


def test_a_standing_request_for_changes_is_not_repeated_with_the_next_comment():
    asking, more = review("CHANGES_REQUESTED", "Round it."), comment("And test it.")
    talk = Conversation()
    talk.show(standing_reviews=(asking,), reviews=(asking,))
    talk.show(standing_reviews=(asking,), reviews=(asking,), comments=(more,))
    assert talk.times_given(asking.comment, more) == [1, 1]


def test_an_edit_is_new_only_if_it_changes_what_is_asked():
    finding = comment("Round once. <!-- state: 1 -->", RABBIT)
    talk = Conversation()
    for body in (finding.body, "Round once. <!-- state: 2 -->", "Round once.\n✅ Addressed in commit abc", "Round up."):
        talk.show(threads=((replace(finding, body=body),),))
    assert [text.splitlines()[-1] for text in talk.messages] == [finding.body, "Round up."]
