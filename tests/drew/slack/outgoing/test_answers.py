import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drew.model.posts.post import Post
from drew.model.posts.turns import Answer
from drew.slack.incoming.blocks import blocks_text
from drew.slack.incoming.context import own_remark
from drew.slack.incoming.message import from_history
from drew.slack.mrkdwn.render import render as as_text
from drew.slack.outgoing.answers import render
from drew.slack.outgoing.posts import metadata_for, parts_of
from drew.slack.recovery.rebuild import last_footer
from tests.standins.slack.blocks import check_blocks

CHAT = "01JB8Z5K3M9Q2W7X4R6T0V1N8C"


def table(*rows):
    header, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])


def kinds(message):
    return [block["type"] for block in message.blocks]


def tables(messages):
    return [block for message in messages for block in message.blocks if block["type"] == "table"]


def parts(markdown, **changes):
    return parts_of(Post(id=f"{CHAT}:1", content=Answer(1, markdown, may_ping=("U1",)), **changes), CHAT)


def test_a_table_is_in_its_place_among_the_text():
    [message] = render("See https://a.example/x?a&b.\n\n| a | b | c |\n|---|:-:|--:|\n| 1 | 2 | 3 |\n\n@here")
    before, shown, after = message.blocks
    assert before["text"]["text"] == "See <https://a.example/x?a&amp;b>."
    assert [column["align"] for column in shown["column_settings"]] == ["left", "center", "right"]
    assert after["text"] == {"type": "mrkdwn", "text": "@here", "verbatim": True}
    assert "```\na | b | c\n" in message.mrkdwn


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("", " "),
        (r"a \| b", "a | b"),
        ("日本語 🎉", "日本語 🎉"),
        ("a<br>b", "a\nb"),
        ("<!here> <@U1> a < b & c", "<!here> <@U1> a < b & c"),
        ("[x](!channel)", "x (!channel)"),
        (r"`a \| b`", [{"type": "text", "text": "a | b", "style": {"code": True}}]),
        ("***a***", [{"type": "text", "text": "a", "style": {"bold": True, "italic": True}}]),
        ("[#1](https://a.example)", [{"type": "link", "url": "https://a.example", "text": "#1"}]),
        (
            "https://a.example/f(x).",
            [
                {"type": "link", "url": "https://a.example/f(x)", "text": "https://a.example/f(x)"},
                {"type": "text", "text": "."},
            ],
        ),
    ],
)
def test_a_cell(written, shown):
    cell = tables(parts(table(["a", "b"], [written, "x"])))[0]["rows"][1][0]
    assert (cell["text"] if cell["type"] == "raw_text" else cell["elements"][0]["elements"]) == shown


def test_each_table_has_a_message_with_the_words_that_introduce_it():
    first, second = render(f"One\n\n{table('a', '1')}\n\n## Two\n\n{table('b', '2')}\n\nEnd")
    assert kinds(first) == ["section", "table"] and kinds(second) == ["section", "table", "section"]
    assert second.mrkdwn.startswith("*Two*")


def test_many_small_tables_take_five_messages_and_no_file():
    sent = parts("\n\n".join(table("a", [f"row{number}"]) for number in range(8)))
    assert len(sent) == len(tables(sent)) == 5 and not any(part.file for part in sent)
    assert re.findall(r"row(\d)", blocks_text(sent[-1].blocks)) == list("4567")


def test_a_long_table_goes_on_under_the_same_header():
    shown = tables(render(table("n", *([str(number)] for number in range(250)))))
    assert [len(one["rows"]) for one in shown] == [100, 100, 53]
    assert {one["rows"][0][0]["text"] for one in shown} == {"n"}


@pytest.mark.parametrize("markdown", [table("x" * 21, "y" * 21), table("a", ["y " * 2000]), table("a", ["1", "2"])])
def test_a_table_that_slack_cannot_draw_is_text(markdown):
    assert [(one.mrkdwn, one.blocks) for one in render(markdown)] == [(one, ()) for one in as_text(markdown)]


def test_the_plain_form_has_no_blocks():
    assert not parts(table("a", "1"), fallback="plain")[0].blocks


def in_history(part):
    raw = {"ts": "1.1", "user": "UDREW", "bot_id": "B1", "text": part.mrkdwn, "metadata": metadata_for(part)}
    return raw | {"blocks": list(part.blocks)}


def test_the_footer_is_shown_and_read_back():
    [part] = parts(table("a", "1"), watched=(12,))
    assert part.blocks[-1]["elements"][0]["text"] == part.mrkdwn.splitlines()[-1] == f"drew: chat={CHAT} prs=12"
    assert last_footer([in_history(part)]).chat_id == CHAT
    assert last_footer([in_history(part) | {"text": part.mrkdwn.replace("\n", " ")}]).chat_id == CHAT


def test_a_cold_turn_reads_the_table_once():
    [part] = parts(f"Before\n\n{table('ab', ['[one](https://a.example)', 'two'])}\n\nAfter", watched=(12,))
    message = from_history(in_history(part), "C1")
    assert own_remark(message.text, ()).text.strip() == "Before\na | b\n<https://a.example|one> | two\nAfter"
    assert not message.quoted


AWKWARD = [
    *(
        "",
        "**b**",
        "`c`",
        "```",
        "``` x ```",
        r"\|",
        "日本",
        "<!here>",
        "<@U1>",
        "@channel",
        "&",
        "<br>",
        "~~s~~",
        "[]()",
    ),
    *("https://a.example/_x_", "[l](https://a.example)", "![](https://a.example)", "long " * 150, "<" * 400),
]
cells = st.sampled_from(AWKWARD)
some_table = st.tuples(
    st.lists(cells, min_size=1, max_size=5), st.sampled_from([1, 4, 5]), st.sampled_from([0, 2, 101])
)
prose = st.sampled_from(
    [*AWKWARD, "word " * 690, "```\n" + "code\n" * 650 + "```", f"[l](https://a.example/{'x' * 3100})", "> q " * 800]
)


@settings(max_examples=25, deadline=None)
@given(st.lists(some_table | prose, max_size=4))
def test_any_answer_is_within_slacks_limits_loses_no_row_and_pings_nobody(chunks):
    marks, written = [], []
    for chunk in chunks:
        if isinstance(chunk, str):
            written.append(chunk)
            continue
        row, repeats, length = chunk
        new = [f"mark{len(marks) + number}" for number in range(length if len("".join(row)) < 60 else min(length, 3))]
        marks += new
        written.append(table(["h"] * (len(row) * repeats + 1), *([mark, *row * repeats] for mark in new)))
    messages = render("\n\n".join(written))
    for message in messages:
        check_blocks(list(message.blocks))
        live = json.dumps([message.mrkdwn, *(block for block in message.blocks if block["type"] != "table")])
        assert 0 < len(message.mrkdwn) <= 3500 and not re.search("<[!@]", live)
        assert not re.search('"type": "(user|usergroup|broadcast)"', json.dumps(message.blocks))
    assert re.findall(r"mark\d+", " ".join(message.mrkdwn for message in messages)) == marks
    assert re.findall(r"mark\d+", " ".join(blocks_text(one.blocks) or one.mrkdwn for one in messages)) == marks
