"""Properties of every line. The lines are drawn from their types, so a new one is covered as soon as it is added."""

import re
from typing import get_args

import msgspec
import pytest

from drew.model.posts.post import Line, Post
from drew.model.prs.watch import Phase, PhaseDetail
from drew.slack.outgoing.posts import parts_of
from drew.wording.lines import plain_words
from drew.wording.prs.watches import phase_words
from drew.wording.text import plain
from tests.drew.wording.sample_lines import PHASES_AND_CAUSES, sample_lines

LIVE_MARKUP = re.compile(r"<@UMEANT>|<(?![!@#])[^<>|]*\|[^<>]*>")


@pytest.mark.parametrize("kind", get_args(Line), ids=lambda kind: kind.__name__)
def test_a_line_is_stored_whole_and_shows_peoples_text_as_text(kind):
    for line in sample_lines(kind, 30):
        post = Post(id="p", content=line)
        assert msgspec.json.decode(msgspec.json.encode(post), type=Post) == post
        [part] = parts_of(post, "A")
        assert "<" not in LIVE_MARKUP.sub("", part.mrkdwn), line
        assert bool(part.mrkdwn) == bool(plain_words(line)), line


def test_every_phase_can_be_reached():
    assert {name for name, _ in PHASES_AND_CAUSES} == set(get_args(Phase))


@pytest.mark.parametrize(("name", "cause"), PHASES_AND_CAUSES)
def test_every_phase_and_cause_has_a_sentence(name, cause):
    assert plain(phase_words(PhaseDetail(phase=name, cause=cause))).strip()
