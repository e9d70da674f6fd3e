"""Properties of the parsers that DREW wrote. Those of mrkdwn are in test_mrkdwn.py."""

import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from drew import protocol
from drew.commands import parse_command
from drew.errors import DrewError
from drew.mrkdwn import escape
from drew.pr_links import find_links
from drew.routing import rule_on
from drew.slack_text import mentioned, own_words, to_plain, without_mention
from drew.stream import parse_event, summarise
from drew.text import printable, quote
from drew.tool_line import tool_calls, tool_line
from drew.write_set import WriteSet


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=20).map("".join)


slack_soup = soup(
    "<", ">", "|", "&", "&amp;", "&gt;", "<@U1>", "<!here>", "`", "```", "\n", "stop", "fix it", "a/b#1", " "
)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.sampled_from(["text", "tool_use", "init", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["type", "content", "text", "input", "name", "command", "costUSD"]), inner, max_size=4
        )
    ),
    max_leaves=12,
)


@given(slack_soup)
def test_whatever_is_typed_comes_back_as_typed_and_mentions_nobody(typed):
    assert to_plain(escape(typed)) == typed
    assert mentioned(escape(typed)) == []


@given(slack_soup)
def test_any_wire_text_can_be_read(wire):
    plain = to_plain(without_mention(wire, "U1"))
    assert rule_on(plain) in ("read", "write", None)
    assert parse_command(plain) is None or "stop" in plain.lower()
    assert all(link.number > 0 for link in find_links(plain, "https://github.com"))


@given(slack_soup)
def test_quoted_text_is_never_a_persons_own_and_never_a_request(text):
    quoted = quote(text.replace("`", ""))
    assert own_words(quoted).strip() == ""
    assert rule_on(quoted) != "write"


@given(
    st.lists(
        st.binary(max_size=20)
        | st.fixed_dictionaries(
            {"type": st.sampled_from(["system", "assistant", "user", "result"])},
            optional=dict.fromkeys(
                ["message", "subtype", "result", "is_error", "model_usage_since_last_result"], json_values
            ),
        ).map(lambda event: json.dumps(event).encode())
    )
)
def test_any_transcript_has_a_summary_that_costs_no_less_than_nothing(lines):
    assert summarise(lines).reported_usd >= 0
    for call in (call for line in lines for call in tool_calls(parse_event(line))):
        assert tool_line(call) == printable(tool_line(call))


branches = soup("drew/", "drew", "/", "main", "a", "..").filter(
    lambda name: name and "," not in name and not name.endswith("/")
)


@given(st.lists(branches, max_size=3), st.lists(branches, max_size=3), branches)
def test_a_write_set_allows_its_own_names_and_the_namespace_and_nothing_that_is_denied(own, denied, branch):
    write_set = WriteSet((*own, "drew/"), dict.fromkeys(denied, "ended"))
    for name in (branch, *own, *denied):
        assert (write_set.refusal(name) is None) == ((name in own or name[:5] == "drew/") and name not in denied)
    assert tuple(str(write_set).split(",")) == write_set.allowed


@given(st.builds(protocol.Send, id=st.integers(0, 2**31), text=st.text(), chat=st.text(), wait=st.booleans()))
def test_a_request_is_one_line_and_reads_back_the_same(request):
    line = protocol.encode(request)
    assert line.count(b"\n") == 1 and protocol.decode_request(line) == request


@given(
    st.binary()
    | st.fixed_dictionaries(
        {"type": st.sampled_from(["chat", "stop", "raise_cap", "transcript", "x"])},
        optional=dict.fromkeys(["id", "chat", "text", "by_usd", "turn"], json_values),
    ).map(lambda request: json.dumps(request).encode())
)
def test_any_line_is_a_valid_request_or_a_clear_error(line):
    with contextlib.suppress(DrewError):
        request = protocol.decode_request(line)
        assert getattr(request, "by_usd", 1) > 0 and getattr(request, "turn", 1) >= 1
        assert protocol.decode_request(protocol.encode(request)) == request
