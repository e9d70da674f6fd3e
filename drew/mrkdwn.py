"""Turns an agent's Markdown into Slack posts that lose nothing and ping only the people allowed."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import quote

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from drew.mrkdwn_split import QUOTE, SMALLEST_LIMIT, Block, cut_code_line, split_posts

_MAX_PARSER_STEPS = 150_000
_MAX_BLOCK_DEPTH = 16  # markdown-it discards whatever lies at depth 20, and a list descends two at a time
_MAX_COLUMN_PADDING = 60  # or one long cell would be paid for in every row
_ZERO_WIDTH_SPACE = "\u200b"
_SLACK_MARKERS = {"strong": "*", "em": "_", "s": "~"}
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}

_MENTION = re.compile(r"<@([A-Z0-9]+)(?:\|[^<>\n]*)?>")
_DUNDER = re.compile(r"__[^\W_]\w{0,80}?__")
_URL_OR_PATH = re.compile(r"https?://\S+|[\w./-]+")
_MARKER_RUN = re.compile(r"[*_~]*")
_LINKABLE = re.compile(r"(?:https?://|mailto:).", re.IGNORECASE | re.ASCII)
_UNSAFE_IN_URL = re.compile(r"[\s|<>`]")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def escape(text: str) -> str:
    """Make any text inert: Slack finds no mention, broadcast or labelled link in the result."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def render(markdown: str, may_ping: Collection[str] = (), limit: int = 3500) -> list[str]:
    """Render Markdown as non-blank mrkdwn posts of at most `limit` characters.

    Input too intricate to parse quickly is posted verbatim, as code.
    """
    if limit < SMALLEST_LIMIT:
        raise ValueError(f"limit must be at least {SMALLEST_LIMIT}, not {limit}")
    if not markdown.strip():
        return []
    verbatim = [_code_block(markdown)]
    try:
        tokens = _PARSER.parse(markdown, {"steps": 0})
    except _TooIntricate:
        return split_posts(verbatim, limit)
    prose = _Prose(frozenset(may_ping), longest_span=limit - len(QUOTE))
    return split_posts(_blocks(tokens, prose), limit) or split_posts(verbatim, limit)


class _TooIntricate(Exception):
    pass


def _spend(state: StateBlock | StateInline, steps: int) -> None:
    # Steps rather than seconds, so that the same answer always renders the same way.
    state.env["steps"] += steps
    if state.env["steps"] + len(state.tokens) > _MAX_PARSER_STEPS:
        raise _TooIntricate


def _bound_blocks(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    first, last = state.bMarks[start], state.eMarks[start]
    _spend(state, 1 + state.src.count("|", first, last) + (last - first) // 200)
    return not silent and state.level >= _MAX_BLOCK_DEPTH and rules_block.paragraph(state, start, end, silent)


def _bound_inlines(state: StateInline, silent: bool) -> bool:
    run = _MARKER_RUN.match(state.src, state.pos)
    # Several of the parser's rules copy the paragraph, so a step in a long one costs more.
    _spend(state, 1 + len(state.src) // 50_000 + (len(run[0]) if run else 0))
    return False


def _table_with_source(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    opening = len(state.tokens)
    found = rules_block.table(state, start, end, silent)
    if found and not silent:
        state.tokens[opening].content = state.getLines(start, state.line, state.blkIndent, False)
    return found


def _mentions_and_dunders(state: StateInline, silent: bool) -> bool:
    if mention := _MENTION.match(state.src, state.pos, state.posMax):
        kind, text = "mention", mention[0]
    elif dunder := _DUNDER.match(state.src, state.pos, state.posMax):
        kind, text = "text", dunder[0]
    elif state.src.startswith(("<!", "<#"), state.pos):  # <!here|@here> would pass for an email address
        kind, text = "text", "<"
    else:
        return False
    if not silent:
        token = state.push(kind, "", 0)
        token.content, token.info = text, mention[1] if mention else ""
    state.pos += len(text)
    return True


class _Parser(MarkdownIt):
    """Hands over every link target as written; `_Prose` decides which become links."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])
        self.disable("reference")  # it swallows lines such as "[todo]: later"
        self.block.ruler.at("table", _table_with_source, {"alt": ["paragraph"]})
        self.block.ruler.before("table", "bound", _bound_blocks, {"alt": ["paragraph", "blockquote", "list"]})
        self.inline.ruler.before("text", "bound", _bound_inlines)
        self.inline.ruler.after("text", "mentions_and_dunders", _mentions_and_dunders)

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


_PARSER = _Parser()


def _blocks(tokens: Sequence[Token], prose: "_Prose") -> Iterator[Block]:
    indents: list[str] = []
    bullet, quote_depth, gap = "", 0, "\n\n"
    for index, token in enumerate(tokens):
        fresh: list[Block] = []
        parent = tokens[index - 1].type
        if token.type == "inline" and parent in ("paragraph_open", "heading_open"):
            text = prose.render(token.children or [], heading=parent == "heading_open")
            if bullet and text[:4] in _CHECKBOXES:
                bullet, text = bullet.removesuffix("• ") + _CHECKBOXES[text[:4]], text[4:]
            fresh = [Block(text)]
        elif token.type in ("fence", "code_block"):
            caption = [Block(_inert(token.info.strip()))] if _is_more_than_a_language(token) else []
            fresh = [*caption, _code_block(token.content.removesuffix("\n"))]
        elif token.type == "table_open":
            fresh = [_code_block(_table(tokens, index))]
        elif token.type == "hr":
            fresh = [Block("─" * 10)]
        elif token.tag == "blockquote":
            quote_depth += token.nesting
        elif token.type == "list_item_open":
            bullet = (bullet or "".join(indents)) + (f"{token.info}{token.markup} " if token.info else "• ")
            indents.append("    ")
        if bullet and (token.type == "list_item_close" or (fresh and fresh[0].fenced)):
            fresh.insert(0, Block(""))
        for block in fresh:
            yield replace(_nest(block, bullet, "".join(indents), quote_depth), gap_before=gap)
            bullet, gap = "", "\n"
        if token.type == "list_item_close":
            indents.pop()
        if token.level == 0 and token.nesting <= 0:
            gap = "\n\n"


def _nest(block: Block, bullet: str, indent: str, quote_depth: int) -> Block:
    if block.fenced:  # any prefix would become part of the code
        return block
    inner_quotes = escape(QUOTE) * (quote_depth - 1)  # Slack draws only one level
    text = inner_quotes + (bullet or indent) + block.text.replace("\n", "\n" + inner_quotes + indent)
    return Block(text.rstrip(" "), quoted=quote_depth > 0)


def _is_more_than_a_language(fence: Token) -> bool:
    info = fence.info.strip()
    return bool(info) and not (fence.content and re.fullmatch(r"[\w+#-]{1,20}", info))


def _inert(text: str) -> str:
    return re.sub("`{3,}", lambda run: _ZERO_WIDTH_SPACE.join(run[0]), escape(text))


def _code_block(code: str) -> Block:
    return Block(_inert(code), fenced=True)


def _table(tokens: Sequence[Token], opening: int) -> str:
    rows: list[list[str]] = []
    index = opening
    while (token := tokens[index]).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_plain(token.children or []))
        index += 1
    source = tokens[opening].content
    if any(_count_cells(line) > len(rows[0]) for line in source.split("\n")):
        return source  # the parser has discarded the surplus cells
    widths = [min(max(map(_width, column)), _MAX_COLUMN_PADDING) for column in zip(*rows, strict=True)]
    header, *body = (
        " | ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )
    return "\n".join([header, "-+-".join("-" * width for width in widths), *body])


def _count_cells(row: str) -> int:
    return len(_CELL_BORDER.split(row.strip().removeprefix("|").removesuffix("|")))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))


@dataclass(frozen=True)
class _Prose:
    may_ping: frozenset[str]
    longest_span: int

    def render(self, tokens: Sequence[Token], heading: bool) -> str:
        # Slack's styles neither nest within themselves nor outlive a line.
        styles = ["*"] if heading and tokens else []
        parts = list(styles)
        for token in _simplify(tokens):
            if token.tag in _SLACK_MARKERS:
                marker = _SLACK_MARKERS[token.tag]
                if token.nesting < 0:
                    styles.pop()
                if marker not in styles:
                    parts.append(marker)
                if token.nesting > 0:
                    styles.append(marker)
            elif token.tag == "br":
                reopened = "".join(dict.fromkeys(styles))
                parts.append(reopened[::-1] + "\n" + reopened)
            else:
                parts.append(self._span(token))
        return "".join(
            _ZERO_WIDTH_SPACE + part if previous.endswith("`") and part.startswith("`") else part
            for previous, part in pairwise(["", *parts, *styles])
        )

    def _span(self, token: Token) -> str:
        if token.type == "code_inline":
            return self._code(token.content)
        if token.type == "text":
            return _URL_OR_PATH.sub(self._shield_dunder, _inert(token.content))
        live = ""
        if token.type == "mention" and token.info in self.may_ping:
            live = f"<@{token.info}>"
        elif token.type == "link":
            url = escape(_UNSAFE_IN_URL.sub(lambda unsafe: quote(unsafe[0]), _target(token)))
            live = f"<{url}|{_inert(token.info)}>" if token.info not in ("", _target(token)) else f"<{url}>"
        return live if 0 < len(live) <= self.longest_span else _inert(token.content)

    def _code(self, code: str) -> str:
        if "`" not in code:
            return "\n".join(f"`{piece}`" for piece in cut_code_line(escape(code), self.longest_span - 2))
        # Slack ends inline code at the first backtick, so only a fence can hold one.
        pieces = cut_code_line(_inert(code), self.longest_span - 8)
        return "\n".join("```" + re.sub("^(?=`)|(?<=`)$", _ZERO_WIDTH_SPACE, piece) + "```" for piece in pieces)

    def _shield_dunder(self, word: re.Match[str]) -> str:
        # Outside code, Slack may take the underscores of __init__ for italics.
        path = word[0].rstrip(".")
        if "://" in path or not _DUNDER.search(path) or "`" in word.string:
            return word[0]
        return self._code(path) + word[0][len(path) :]


def _plain(tokens: Sequence[Token]) -> str:
    return "".join(" " if token.tag == "br" else token.content for token in _simplify(tokens)).replace("\n", " ")


def _simplify(tokens: Sequence[Token]) -> list[Token]:
    """Leave one token for each link, and only the emphasis that was meant. `content` is the plain reading."""
    return _restore_literal_markers(_fold_links([token for token in tokens if token.type != "text" or token.content]))


def _fold_links(tokens: Sequence[Token]) -> list[Token]:
    folded: list[Token] = []
    openings: list[int] = []
    for token in tokens:
        if token.type == "link_close":
            start = openings.pop()
            opening, *label = folded[start:]
            before = folded[start - 1].content[-1:] if start else ""
            folded[start:] = [_link(opening, _plain(label), before)]
        elif token.type == "image":
            folded.append(_link(token, _plain(token.children or []), ""))
        else:
            if token.type == "link_open":
                openings.append(len(folded))
            folded.append(token)
    return folded


def _target(link: Token) -> str:
    return str(link.attrs.get("href", link.attrs.get("src", "")))


def _link(opening: Token, label: str, before: str) -> Token:
    target = _target(opening)
    title = f' "{opening.attrs["title"]}"'.replace("\n", " ") if opening.attrs.get("title") else ""
    reading = f"{label} ({target}{title})" if label not in ("", target) else target + title
    if _LINKABLE.match(target):
        reading = label if opening.markup == "autolink" else reading
        return Token("link", "", 0, attrs={"href": target}, info=(label + title).strip(), content=reading)
    if opening.markup == "autolink":  # <std::vector>
        reading = f"<{label}>"
    elif before.isalnum() or before in ("]", ")", "_") or not target:  # handlers[name](event)
        reading = f"[{label}]({target}{title})"
    return Token("text", "", 0, content=reading)


def _restore_literal_markers(tokens: Sequence[Token]) -> list[Token]:
    preceding = [text[-1:] for text in _text_last_seen(tokens)]
    following = [text[:1] for text in _text_last_seen(tokens[::-1])][::-1]
    restored = list(tokens)
    openings: list[int] = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            openings.append(index)
        elif token.nesting < 0:
            start = openings.pop()
            if _is_operator_or_glob(token.markup, preceding[start], following[start], following[index]):
                restored[start] = restored[index] = Token("text", "", 0, content=token.markup)
    return restored


def _text_last_seen(tokens: Sequence[Token]) -> Iterator[str]:
    text = ""
    for token in tokens:
        if not token.nesting:
            text = token.content[:1] + token.content[-1:] if token.type == "text" else ""
        yield text


def _is_operator_or_glob(marker: str, before: str, first_inside: str, after: str) -> bool:
    touches_word = before.isalnum() or after.isalnum()  # a*b*c
    between_punctuation = bool(before.strip() and first_inside) and not first_inside.isalnum()  # COUNT(*), src/*.py
    in_path_or_product = len(marker) == 1 and before in ("/", ".", ")", "]")  # a/_b_/c, (a)*b*(c)
    return touches_word or between_punctuation or in_path_or_product
