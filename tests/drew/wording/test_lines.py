"""Properties of every line. The lines are drawn from their types, so a new one is covered as soon as it is added."""

import ast
import inspect
import re
from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect as shapes

from drew.model.posts.post import Line, Post
from drew.model.prs.watch import Phase, PhaseDetail
from drew.prs import phase
from drew.slack.outgoing.posts import parts_of
from drew.wording.lines import plain_words
from drew.wording.prs.watches import phase_words
from drew.wording.text import plain

MARKUP = "<!here> <@U1> &lt; {0}"
# DREW fills these fields itself, with the id of someone who is meant to be pinged.
USER_ID_FIELDS = ("user", "requester", "approver")
LIVE_MARKUP = re.compile(r"<@UMEANT>|<(?![!@#])[^<>|]*\|[^<>]*>")


def constants(node):
    """The strings that an argument can be: a constant, or either side of a conditional."""
    if isinstance(node, ast.IfExp):
        return constants(node.body) + constants(node.orelse)
    assert isinstance(node, ast.Constant), f"Spell out the phase and the cause in line {node.lineno} of phase.py."
    return [node.value]


def phases_and_causes():
    """Read from the source, since no set of snapshots is sure to reach a branch that was just added."""
    found = set()
    for node in ast.walk(ast.parse(inspect.getsource(phase))):
        match node:
            case ast.Call(func=ast.Name("PhaseEvidence"), args=[name, *cause]):
                causes = constants(cause[0]) if cause else [""]
                found |= {(one, why) for one in constants(name) for why in causes}
    return sorted(found)


PHASES_AND_CAUSES = phases_and_causes()


def values_of(shape):
    match shape:
        case shapes.StructType(cls=cls, fields=fields):
            drawn = {field.name: values_of(field.type) for field in fields}
            drawn |= {name: st.just("UMEANT") for name in USER_ID_FIELDS if name in drawn}
            if "people" in drawn:
                drawn["people"] = st.just(("UMEANT",))
            if cls is not PhaseDetail:
                return st.builds(cls, **drawn)
            pairs = st.sampled_from(PHASES_AND_CAUSES)
            return st.builds(in_phase, st.builds(cls, **drawn), pairs)
        case shapes.UnionType(types=options):
            return st.one_of(map(values_of, options))
        case shapes.VarTupleType(item_type=item):
            return st.lists(values_of(item), min_size=1, max_size=2).map(tuple)
        case shapes.DictType(key_type=key, value_type=value):
            return st.dictionaries(values_of(key), values_of(value), max_size=2)
        case shapes.LiteralType(values=choices):
            return st.sampled_from(choices)
        case shapes.StrType():
            return st.sampled_from([MARKUP, "", f"https://ci.example/|>{MARKUP}"])
        case shapes.IntType() | shapes.FloatType():
            return st.sampled_from([1, 0, 4000])
        case shapes.BoolType():
            return st.booleans()
        case shapes.NoneType():
            return st.none()
    raise NotImplementedError(shape)


def in_phase(detail, pair):
    name, cause = pair
    return msgspec.structs.replace(detail, phase=name, cause=cause)


@pytest.mark.parametrize("kind", get_args(Line), ids=lambda kind: kind.__name__)
def test_a_line_is_stored_whole_and_shows_peoples_text_as_text(kind):
    @settings(max_examples=30)
    @given(values_of(shapes.type_info(kind)))
    def holds_for(line):
        post = Post(id="p", content=line)
        assert msgspec.json.decode(msgspec.json.encode(post), type=Post) == post
        [part] = parts_of(post, "A")
        assert "<" not in LIVE_MARKUP.sub("", part.mrkdwn)
        assert bool(part.mrkdwn) == bool(plain_words(line))

    holds_for()


def test_every_phase_can_be_reached():
    assert {name for name, _ in PHASES_AND_CAUSES} == set(get_args(Phase))


@pytest.mark.parametrize(("name", "cause"), PHASES_AND_CAUSES)
def test_every_phase_and_cause_has_a_sentence(name, cause):
    assert plain(phase_words(PhaseDetail(phase=name, cause=cause))).strip()
