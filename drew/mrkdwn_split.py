"""Packs rendered mrkdwn blocks into posts of a bounded size."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

QUOTE = "> "
SMALLEST_LIMIT = 16  # room for a fence around one entity

_UNBREAKABLE = r"<[^<>]*>|&(?:amp|lt|gt);"
_INLINE_CODE = r"```[^<]+?```|`[^`<]+`"  # code has its < escaped, so a raw one starts a link
_WORD = re.compile(rf"(?:{_INLINE_CODE}|{_UNBREAKABLE}|[^ ])+ ?| ")
_SPAN = re.compile(rf"{_INLINE_CODE}|{_UNBREAKABLE}|.")
_CHARACTER = re.compile(rf"{_UNBREAKABLE}|.")
_CODE_WORD = re.compile(r"[^ ]+ ?| ")


@dataclass(frozen=True)
class Block:
    """Escaped text. The fence or the quote marks are added afterwards, so that every post gets its own."""

    text: str
    fenced: bool = False
    quoted: bool = False
    gap_before: str = "\n\n"


def split_posts(blocks: Iterable[Block], limit: int) -> list[str]:
    """Fill posts in order, cutting only those blocks that no post could hold."""
    pieces = ((block.gap_before, piece) for block in blocks for piece in _fitting_pieces(block, limit))
    return list(_pack(((gap, piece) for gap, piece in pieces if piece.strip()), limit))


def cut_code_line(line: str, limit: int) -> list[str]:
    """Cut one escaped line of code into pieces that add up to exactly that line."""
    return _cut(line, limit, (_CODE_WORD, _CHARACTER))


def _fitting_pieces(block: Block, limit: int) -> Iterator[str]:
    opening, closing = ("```\n", "\n```") if block.fenced else ("", "")
    prefix = QUOTE if block.quoted else ""
    room = limit - len(opening + closing)
    units = (_CODE_WORD, _CHARACTER) if block.fenced else (_WORD, _SPAN, _CHARACTER)
    lines = (prefix + piece for line in block.text.split("\n") for piece in _cut(line, room - len(prefix), units))
    return (opening + body + closing for body in _pack((("\n", line) for line in lines), room))


def _cut(line: str, limit: int, units_coarse_to_fine: Sequence[re.Pattern[str]]) -> list[str]:
    if len(line) <= limit:
        return [line]
    unit, *finer = units_coarse_to_fine
    return list(_pack((("", piece) for found in unit.findall(line) for piece in _cut(found, limit, finer)), limit))


def _pack(pieces_with_gaps: Iterable[tuple[str, str]], limit: int) -> Iterator[str]:
    packed: str | None = None
    for gap, piece in pieces_with_gaps:
        if packed is None:
            packed = piece
        elif len(packed) + len(gap) + len(piece) <= limit:
            packed += gap + piece
        else:
            yield packed
            packed = piece
    if packed is not None:
        yield packed
