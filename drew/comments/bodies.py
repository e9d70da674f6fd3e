"""From posts to the text of the comments that show them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from drew.comments.markdown import Audience
from drew.comments.split import LONGEST_COMMENT_CHARS, comments_for
from drew.config.schema import Config
from drew.model.message import github_login
from drew.model.posts.post import Post, SlackText
from drew.model.posts.turns import Answer, EmptyAnswer, File, TurnFailed
from drew.reviews.markdown import code_span, fenced
from drew.text import printable
from drew.wording import comments as wording
from drew.wording.text import Bold, Link, Mention, Quote, Text
from drew.wording.turns.questions import how_to_answer_on_github

# A text file up to this size is shown in the comment.
LARGEST_SHOWN_FILE_BYTES = 16_000
_SLACK_MENTION_OR_CODE = re.compile(r"(?<!`)(`++)[\s\S]+?\1|<@([\w:-]+)(?:\|[^>\n]*)?>")
_MARKUP_OR_CODE = re.compile(r"(`[^`\n]+`|https?://\S+)|[\\*_\[\]~|`]|(?<=\n)[#>=+-]")


class Readers(Struct, frozen=True):
    """Who reads the place where a post is about to appear."""

    # In lower case.
    repo: str
    is_public: bool
    # The post's chat does not live on GitHub.
    is_from_elsewhere: bool = False


def bodies_of(posts: Sequence[Post], readers: Readers, files: Mapping[str, bytes], config: Config) -> list[str]:
    """`files` has the start of each file that the posts name, one byte longer than can be shown."""
    has_agents_words = any(isinstance(post.content, Answer | File) for post in posts)
    if readers.is_public and readers.is_from_elsewhere and has_agents_words:
        # Its session has heard Slack, and may have used connectors and private repositories. No filter could tell.
        return [wording.ANSWER_WITHHELD]
    may_ping: set[str] = set()
    sections = [_markdown(post, readers, files, config, may_ping) for post in posts]
    audience = Audience(frozenset(may_ping), _bots(config))
    # Apart, so that a fence left open in one does not swallow the next.
    bodies: list[str] = []
    for section in sections:
        for body in comments_for(section, audience):
            if bodies and len(bodies[-1]) + len(body) < LONGEST_COMMENT_CHARS:
                bodies[-1] += f"\n\n{body}"
            else:
                bodies.append(body)
    return bodies or [_shown(wording.private_words(TurnFailed(EmptyAnswer())), config, set())]


def not_posted_line(cause: str, readers: Readers, config: Config) -> str:
    """The line that takes the place of a comment that cannot be posted."""
    words = wording.not_posted("" if readers.is_public else cause)
    return comments_for(_escaped(words), Audience(bots=_bots(config)))[0]


def _bots(config: Config) -> tuple[str, ...]:
    return (*config.github.review_bots, *([config.drive.verdict.author] if config.drive.verdict else []))


def _markdown(post: Post, readers: Readers, files: Mapping[str, bytes], config: Config, may_ping: set[str]) -> str:
    """Adds those whom the post addresses to `may_ping`."""
    match post.content:
        case Answer() as answer:
            may_ping.update(filter(None, (_login(person, config) for person in answer.may_ping)))
            how = f"\n\n{how_to_answer_on_github(answer.ask)}" if answer.ask else ""
            return _SLACK_MENTION_OR_CODE.sub(
                lambda found: _named(found[2], config) if found[2] else found[0], answer.markdown + how
            )
        case File(path):
            return _file(path, files.get(path, b""), readers)
        case SlackText():
            return wording.not_posted("")
        case line if readers.is_public:
            return _shown(wording.public_words(line, readers.repo, readers.is_from_elsewhere), config, may_ping)
        case line:
            return _shown(wording.private_words(line, post.by_operator), config, may_ping)


def _login(person: str, config: Config) -> str:
    return (github_login(person) or config.people.get(person, "")).lower()


def _named(person: str, config: Config) -> str:
    return f"@{login}" if (login := _login(person, config)) else "(a colleague)"


def _file(path: str, start: bytes, readers: Readers) -> str:
    name = PurePosixPath(path)
    text = start.decode(errors="replace").replace("\r\n", "\n")
    if not text.strip() or len(start) > LARGEST_SHOWN_FILE_BYTES or "\ufffd" in printable(text):
        return wording.file_not_shown(code_span(name.name), "" if readers.is_public else code_span(path))
    language = name.suffix[1:] if name.suffix[1:].isalnum() and name.suffix != ".suggestion" else ""
    return f"{code_span(name.name)}:\n\n" + fenced([text.removesuffix("\n")], language)


def _shown(text: Text, config: Config, may_ping: set[str]) -> str:
    # A line right below a list would be read as part of its last item.
    lists_closed = re.sub(r"(?m)^(• .*\n)(?=[^•\n])", r"\1\n", _to_markdown(text, config, may_ping))
    return re.sub(r"(?m)^• ", "- ", lists_closed)


def _to_markdown(text: Text, config: Config, may_ping: set[str]) -> str:
    match text:
        case str():
            return _escaped(wording.in_github_terms(text))
        case Link():
            address = text.url.translate({ord(sign): f"%{ord(sign):02X}" for sign in "()<> \\"})
            return f"[{_escaped(text.label)}]({address})" if address else _escaped(text.label)
        case Mention():
            may_ping.add(_login(text.user, config))
            return _named(text.user, config)
        case Bold():
            return f"**{_escaped(text.words)}**"
        case Quote():
            return f"> {_escaped(text.words)}"
        case tuple():
            return "".join(_to_markdown(part, config, may_ping) for part in text)


def _escaped(words: str) -> str:
    return _MARKUP_OR_CODE.sub(lambda found: found[1] or f"\\{found[0]}", words)
