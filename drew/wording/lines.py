"""From a post's meaning to its words."""

from drew.model.posts.access import AccessLine
from drew.model.posts.chats import ChatLine
from drew.model.posts.commands import CommandReply
from drew.model.posts.my_work import MyWork
from drew.model.posts.post import Line
from drew.model.posts.prs import PrLine, WatchLine
from drew.model.posts.routines import RoutineLine
from drew.model.posts.schedules import ScheduleLine
from drew.model.posts.turns import ErrorText, FileLine
from drew.wording.access import access_line
from drew.wording.chats import chat_line
from drew.wording.commands import command_reply
from drew.wording.my_work import work_words
from drew.wording.prs.refusals import pr_line
from drew.wording.prs.watches import watch_line
from drew.wording.routines.runs import routine_line
from drew.wording.routines.schedules import schedule_line
from drew.wording.text import Text, plain
from drew.wording.turns.failures import turn_line
from drew.wording.turns.files import file_line


def words_for(line: Line, by_operator: bool = False) -> Text:
    return (_words(line), " (By the operator.)") if by_operator else _words(line)


def plain_words(line: Line, by_operator: bool = False) -> str:
    return plain(words_for(line, by_operator))


def _words(line: Line) -> Text:
    if isinstance(line, ErrorText):
        return line.text
    if isinstance(line, AccessLine):
        return access_line(line)
    if isinstance(line, ChatLine):
        return chat_line(line)
    if isinstance(line, CommandReply):
        return command_reply(line)
    if isinstance(line, MyWork):
        return work_words(line)
    if isinstance(line, PrLine):
        return pr_line(line)
    if isinstance(line, RoutineLine):
        return routine_line(line)
    if isinstance(line, ScheduleLine):
        return schedule_line(line)
    if isinstance(line, WatchLine):
        return watch_line(line)
    if isinstance(line, FileLine):
        return file_line(line)
    return turn_line(line)
