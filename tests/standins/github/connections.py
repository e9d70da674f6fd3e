"""GraphQL's paging."""

import base64

from tests.standins.github.refusals import Refusal


def _cursor(index):
    return base64.b64encode(f"cursor:{index}".encode()).decode()


def _index(cursor):
    try:
        return int(base64.b64decode(cursor).removeprefix(b"cursor:"))
    except ValueError:
        raise Refusal(200, f"`{cursor}` does not appear to be a valid cursor.", "INVALID_CURSOR_ARGUMENTS") from None


def page(things, view, first=None, last=None, after=None, before=None):
    indexes = range(len(things))[_index(after) + 1 if after else 0 : _index(before) if before else None]
    indexes = indexes[-last:] if last else indexes[: first or 0]
    return {
        "totalCount": len(things),
        "nodes": lambda: [view(things[index]) for index in indexes],
        "edges": lambda: [{"cursor": _cursor(index), "node": view(things[index])} for index in indexes],
        "pageInfo": {
            "hasNextPage": indexes.stop < len(things),
            "hasPreviousPage": indexes.start > 0,
            "startCursor": _cursor(indexes[0]) if indexes else None,
            "endCursor": _cursor(indexes[-1]) if indexes else None,
        },
    }


def connection(things, view=None):
    return lambda **paging: page(things, view, **paging)


def ordered(things, order):
    if not order:
        return things
    stamp = "updated_at" if order["field"] == "UPDATED_AT" else "created_at"
    return sorted(things, key=lambda it: (getattr(it, stamp), it.database_id), reverse=order["direction"] == "DESC")


EMPTY = connection([])
