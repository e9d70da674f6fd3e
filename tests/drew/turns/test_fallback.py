from drew.model.activity import Running
from drew.model.turns.usage import Usage
from drew.turns.fallback import told_of_fallback
from tests.drew.factories import CONFIG, NOW, chat, said


def test_a_chat_is_told_once_each_time_that_it_falls_back():
    talk, told = chat(), []
    for model in ("claude-opus-5-6", "claude-haiku-5-5", "claude-opus-5-5", "claude-opus-5-5", "claude-opus-5"):
        usage = {"call": Usage(model, 10, 10)}
        run = Running(
            number=1, messages=(), capability="read", session_id="s", resume=True, claimed_at=NOW, usage=usage
        )
        talk = told_of_fallback(talk, run, CONFIG)
        told.append(len(said(talk)))
    assert told == [0, 0, 1, 1, 2] and "I am using `claude-opus-5-5`" in said(talk)[0]
