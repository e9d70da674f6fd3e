import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drew.slack.mrkdwn.render import render
from drew.slack.wire import escape

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def decode(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


CASES = {
    "table": ("| a | long |\n|---|---|\n| **wide** | 1 |", "```\na    | long\n-----+-----\nwide | 1\n```"),
    "nested list": ("- a\n  - b\n    1. c\n- d", "• a\n    • b\n        1. c\n• d"),
    "fence": ("```rust\nf<T>(&a, **b)\n```", "```\nf&lt;T&gt;(&amp;a, **b)\n```"),
    "inline code": ("`Map<K, V>` and `__init__`", "`Map&lt;K, V&gt;` and `__init__`"),
    "dunder path": ("See pkg/__init__.py.", "See `pkg/__init__.py`."),
    "parentheses in URL": ("[w](https://x.test/a_(b))", "<https://x.test/a_(b)|w>"),
    "pipe in URL": ("[a > b](https://x.test/?q=a|b&c=d)", "<https://x.test/?q=a%7Cb&amp;c=d|a &gt; b>"),
    "broadcasts": (
        "<!channel> <!here|@here> <!subteam^S1>",
        "&lt;!channel&gt; &lt;!here|@here&gt; &lt;!subteam^S1&gt;",
    ),
    "pings in code": ("`<!here> <@U999> <@U123>`", "`&lt;!here&gt; &lt;@U999&gt; &lt;@U123&gt;`"),
    "mentions": ("<@U123> <@U123|al> <@U999> <#C123>", "<@U123> <@U123> &lt;@U999&gt; &lt;#C123&gt;"),
    "task list": ("- [ ] open\n- [x] done", "☐ open\n☑ done"),
    "nested emphasis": ("*it **b** it* ~~no~~ ***both***", "_it *b* it_ ~no~ _*both*_"),
    "bold in heading": ("# A **b**\n\na < b, 2 * 3 * 4", "*A b*\n\na &lt; b, 2 * 3 * 4"),
    "fence in list, quote": ("- a\n  ```\n  **x**\n  ```\n\n> b\n> c", "• a\n```\n**x**\n```\n\n> b\n> c"),
    "pings as targets": ("[hi](!channel) [me](@U999)", "hi (!channel) me (@U999)"),
    "file link": ("[file](src/a.py)", "file (src/a.py)"),
    "script link": ("[x](javascript:go())", "x (javascript:go())"),
    "autolinks": ("<https://x.test> <a@x.test>", "<https://x.test> <mailto:a@x.test|a@x.test>"),
    "generic": ("Box<std::vector>", "Box&lt;std::vector&gt;"),
    "image": ('![cat](https://x.test/c.png "Tom")', '<https://x.test/c.png|cat "Tom">'),
    "mention in label": ("[<@U123>](https://x.test)", "<https://x.test|&lt;@U123&gt;>"),
    "spelled-out mention": ("&lt;@U123&gt;", "&lt;@U123&gt;"),
    "bold over two lines": ("**a\nb**", "*a*\n*b*"),
    "fence in fence": ("````\n```\n````", "```\n`\u200b`\u200b`\n```"),
    "backtick in inline code": ("``a`b``", "```a`b```"),
    "fence caption": ("```py a.py\nx\n```", "py a.py\n```\nx\n```"),
    "item that is only code": ("7. ```\n   x\n   ```", "7.\n```\nx\n```"),
    "nested quote": ("> a\n> > - b", "> a\n> &gt; • b"),
    "surplus cell": ("|a|\n|-|\n|b|c|", "```\n|a|\n|-|\n|b|c|\n```"),
    "wide characters": ("|日本|b|\n|-|-|\n|a|c|", "```\n日本 | b\n-----+--\na    | c\n```"),
    "Japanese bold": ("原因は**丸め誤差**です。", "原因は\u200b*丸め誤差*\u200bです。"),
    "bold that ends in wide punctuation": ("**原因：**丸め", "*原因：*\u200b丸め"),
    "bold in wide brackets": ("含**「重点」**内容、**b**。", "含\u200b*「重点」*\u200b内容、\u200b*b*\u200b。"),
    "Korean ending": ("**마크다운(Markdown)**의 **API**는", "*마크다운(Markdown)*\u200b의 *API*\u200b는"),
    "Thai": ("นี่**สำคัญ**มาก", "นี่\u200b*สำคัญ*\u200bมาก"),
    "Chinese italics and strike": ("是*斜*和~~“删”~~字", "是\u200b_斜_\u200b和\u200b~“删”~\u200b字"),
    "Japanese code": ("値は`x`と**`y`**です", "値は\u200b`x`\u200bと\u200b*`y`*\u200bです"),
    "Japanese underscores": ("は__太字__と__init__です", "は\u200b*太字*\u200bと\u200b`__init__`\u200bです"),
    "label with no space": ("**Status:**OK, **CPU**s", "*Status:*\u200bOK, *CPU*\u200bs"),
    "bold in brackets": ('(**"a"**) (**$5**)', '(*"a"*) (*$5*)'),
    "bold address": ("**https://x.test/a/** _https://x.test/b_", "*<https://x.test/a/>* _<https://x.test/b>_"),
    "address in Japanese": (
        "https://x.test/1を見て、https://x.test/w/日本。",
        "<https://x.test/1>を見て、<https://x.test/w/日本>。",
    ),
    "marker inside a link": ("**<https://x.test/1**>", "*<https://x.test/1>*"),
    "Slack's links": (
        "**<https://x.test/?a=1&amp;b=2|a & b>** <https://x.test|x> <mailto:a@x.test|mail>",
        "*<https://x.test/?a=1&amp;b=2|a &amp; b>* <https://x.test|x> <mailto:a@x.test|mail>",
    ),
    "Slack's link in code": ("`<https://x.test|x>`", "`&lt;https://x.test|x&gt;`"),
    "Slack's link to a script": ("<javascript:go()|x>", "&lt;javascript:go()|x&gt;"),
    "Slack's names": (
        "<#C0123456789|eng> <@U999|bob> <!subteam^S1|@oncall> <!date^1^{date} at {time}|1 May>",
        "<#C0123456789> @bob @oncall 1 May",
    ),
    "Slack's bold": ("*Cause*\n• _a_ ~b~", "*Cause*\n• _a_ ~b~"),
    "Slack's fence": ("```\nx = 1```\n**b**", "```\nx = 1\n```\n\n*b*"),
    "line break tags": ("a<br>b, a <br> tag\n\n|c|\n|-|\n|d<br/>e|", "a\nb, a &lt;br&gt; tag\n\n```\nc\n---\nd e\n```"),
    "folded section": ("<details>\n<summary>Log</summary>\n\nboom\n\n</details>", "Log\n\nboom"),
    "alert": ("> [!WARNING]\n> Slow.", "> *Warning*\n> Slow."),
    "nothing but markup": ("#", "```\n#\n```"),
}


@pytest.mark.parametrize(("markdown", "expected"), CASES.values(), ids=CASES)
def test_renders(markdown, expected):
    assert render(markdown, may_ping=["U123"]) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "f(**a, **b)",
        "2 * 3 * 4",
        "a*b*c",
        "2**3**4",
        "(a)*b*(c)",
        "*args, **kwargs",
        "src/*.py and lib/*.py",
        "COUNT(*), SUM(*)",
        "snake_case_name",
        "handlers[name](event)",
        "https://x.test/pkg/__init__.py",
        "[todo]: later",
        "src/**/a.py and lib/**/b.py",
        '"**" or "**"',
        "対象は src/*.py と lib/*.py です",
        "対象は*.pyと*.jsです",
        "ファイル_名_前",
    ],
)
def test_code_like_prose_is_unchanged(text):
    assert render(text) == [text]


def test_escape():
    assert escape("<!here> &lt; *a*") == "&lt;!here&gt; &amp;lt; *a*"


@pytest.mark.parametrize("blank", ["", " \n\t\n"])
def test_blank_input_gives_no_posts(blank):
    assert render(blank) == []


def test_a_limit_too_small_for_a_fence_is_refused():
    with pytest.raises(ValueError, match="at least 16"):
        render("a", limit=15)


SPLITS = {
    "blocks": ("one\n\ntwo\n\nthree\nfour five", ["one\n\ntwo", "three\nfour five"]),
    "lines": ("one two three\nfour five six", ["one two three", "four five six"]),
    "spaces": ("one two three four five six", ["one two three four ", "five six"]),
    "characters": ("x" * 25, ["x" * 20, "x" * 5]),
    "entities": ("a" + "&" * 5, ["a&amp;&amp;&amp;", "&amp;&amp;"]),
    "link": ("see this [a b](http://x.test)", ["see this a b ", "(http://x.test)"]),
    "link that fits": ("see this [a b](http://x.t)", ["see this ", "<http://x.t|a b>"]),
    "stray backticks": ("aaaaaaaaaa\\`[\\`](http://x.t)", ["aaaaaaaaaa`", "<http://x.t|`>"]),
    "fence": ("```\naaaaa\nbbbbb\n  c\n```", ["```\naaaaa\nbbbbb\n```", "```\n  c\n```"]),
    "quote": ("> one two three four five", ["> one two three ", "> four five"]),
    "inline code": ("one two three `a b c d`", ["one two three ", "`a b c d`"]),
    "long inline code": ("`" + "x" * 20 + "`", ["`" + "x" * 16 + "`", "`xxxx`"]),
}


@pytest.mark.parametrize(("markdown", "expected"), SPLITS.values(), ids=SPLITS)
def test_splits(markdown, expected):
    assert render(markdown, limit=20) == expected


EXTREMES = {
    "deep quote": ">" * 500 + " word",
    "deep list": "".join("  " * depth + "- word\n" for depth in range(60)),
    "deep images": "![" * 300 + "word" + "](a)" * 300,
    "deep emphasis": "*word " * 2000 + "word* " * 2000,
    "long line": "word " * 20_000,
    "megabyte of stars": "word" + "*" * 1_000_000,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_input_keeps_its_words(name):
    posts = render(EXTREMES[name])
    assert "".join(posts).count("word") == EXTREMES[name].count("word")
    assert max(map(len, posts)) <= 3500


@pytest.mark.parametrize("text", ["[" * 2000 + "word", "> # word\nword\n" * 100], ids=["open brackets", "lazy quotes"])
def test_input_that_takes_too_many_steps_is_posted_as_code(text, monkeypatch):
    monkeypatch.setattr("drew.slack.mrkdwn.parse._MAX_PARSER_STEPS", 3000)
    [post] = render(text)
    assert decode(post) == f"```\n{text}\n```"


FRAGMENTS = [
    *"*_`~[]()<>|&\\!# \n\t",
    *["**", "``", "```", "\n\n", "\n- ", "\n> ", "\n1. ", "\n# ", "    ", "\n|a|b|\n|-|-|\n", "\n````\n", "__a__"],
    *["<@U123>", "<@U999>", "<@U999|x>", "<!here>", "<!channel>", "&lt;", "&#60;", "&#10;", "@U999", "![", "]("],
    *["](!channel)", "](@U999)", "](https://x.test/a|b)", "<https://x.test>", '](a "t")', " word ", " word "],
    *["語", "。", "<https://x.test|", "https://x.test/", "<br>", "<!subteam^S1|", "<details>"],
]
documents = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), min_size=8, max_size=60).map("".join)
limits = st.integers(16, 120)


@seeded
@given(documents, limits)
def test_posts_are_within_the_limit_and_not_blank_and_only_allowed_mentions_and_links_are_live(markdown, limit):
    for post in render(markdown, ["U123"], limit):
        rest = re.sub(r"(?m)<@U123>|<(?i:https?://|mailto:)[^<>]+>|&(?:amp|lt|gt);|^> ", "", post)
        assert not set(rest) & set("<>&")
        assert post.strip() and len(post) <= limit


@seeded
@given(documents)
def test_no_word_is_lost(markdown):
    # The dot keeps a word from passing for the language of a fence.
    assert "".join(render(markdown.replace("word", "word.x"))).count("word.x") >= markdown.count("word")


@seeded
@given(documents.map(lambda text: re.sub("[\r\0\u200b]", "", text)), limits)
def test_code_survives(code, limit):
    fence = "`" * 200
    markdown = f"{fence}\n{code}\n{fence}"
    (whole,) = render(markdown, ["U123"])
    assert decode(whole).replace("\u200b", "") == f"```\n{code}\n```"
    posts = render(markdown, ["U123"], limit)
    assert all(post.count("```") % 2 == 0 for post in posts)
    pieces = [decode(piece) for post in posts for piece in re.findall(r"(?s)```\n(.*?)\n```", post)]
    assert re.sub("[\n\u200b]", "", "".join(pieces)) == code.replace("\n", "")
