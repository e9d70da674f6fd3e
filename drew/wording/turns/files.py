"""Files in and out, and the progress message."""

from collections.abc import Sequence

from drew.model.attachment import MOST_FILES
from drew.model.posts.turns import FileLine, FilesNotFetched, FilesNotSent, FilesNotTaken
from drew.text import duration, one_line

NO_SCOPE = "Slack sent a login page instead. The app needs the scope `files:read`, and then a reinstall."
ELSEWHERE = "It is not stored in Slack."
TOO_MANY_REDIRECTS = "Slack kept redirecting the download."
NO_TRANSCRIPT = "Slack has made no transcript of the clip, and I cannot listen to it."
TOO_LARGE = "It is over 25 MB."
LINK_LEFT_OUT = "[a link to a Slack file, left out]"
THE_THREAD = "what was said earlier in this thread"
WHOLE_ANSWER = "That is the start of a long answer. The whole of it is in this file."


def file_line(line: FileLine) -> str:
    match line:
        case FilesNotTaken():
            return f"I take {MOST_FILES} files of 25 MB a message at most, so I left out {_names(line.names)}."
        case FilesNotFetched():
            return "\n".join(
                f"I could not get {_names([problem.name or 'a file'])}, and go on without it. {problem.cause}"
                for problem in line.problems
            )
        case FilesNotSent():
            return f"I can send {MOST_FILES} plain files of 25 MB a turn at most, so I left out {_names(line.names)}."


def _names(names: Sequence[str]) -> str:
    return ", ".join(one_line(name, 60) for name in names[:5]) + (" and more" if len(names) > 5 else "")


def not_uploaded(path: str, cause: str) -> str:
    return f"I could not upload a file. {cause} Whoever runs DREW finds it in this chat's folder, at {path}."


def answer_not_posted(cause: str, chat_id: str, turn: int, is_rest: bool) -> str:
    return (
        f"I could not post {'the rest of ' if is_rest else ''}my answer. {cause} Ask me to put it another way, "
        f"or whoever runs DREW can read it as turn {turn} of `drew logs {chat_id}`."
    )


def line_not_posted(cause: str) -> str:
    return f"I could not post a message here. {cause} Ask me for `status` to see where things stand."


def progress(tool_line: str, elapsed_s: float) -> str:
    return f"Working for {duration(elapsed_s)}" + (f": {tool_line}" if tool_line else "…")
