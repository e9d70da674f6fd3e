"""Which events, activities, stages, phases, posts and faults the runs have reached."""

import typing

from drew.events.apply import Event
from drew.model.activity import Activity, RunStage
from drew.model.posts.post import Content
from drew.model.prs.watch import Phase
from tests.sim.faults import POINTS


def _names(union):
    return [member.__name__ for member in typing.get_args(union)]


POSSIBLE = {
    "events": _names(Event),
    "activities": _names(Activity),
    "stages": _names(RunStage),
    "phases": list(typing.get_args(Phase)),
    "posts": _names(Content),
    "places for a fault": list(POINTS),
}


class Reach:
    def __init__(self):
        self.seen = set()

    def on_commit(self, event, chats, posts, routines):
        self.seen.add(("events", type(event).__name__))
        lines = (*(run.heading for run in routines.runs), *(notice.line for notice in routines.notices))
        self.seen.update(("posts", type(line).__name__) for line in lines)
        for chat in chats:
            self.seen.add(("activities", type(chat.activity).__name__))
            self.seen.update(("phases", watch.phase) for watch in chat.watches)
            if chat.run:
                self.seen.add(("stages", type(chat.run.stage).__name__))
        for post in posts:
            self.seen.add(("posts", type(post.content).__name__))
            self.seen.update(("posts", type(note).__name__) for note in getattr(post.content, "notes", ()))
            # A watch ends in the commit that finds it merged or closed.
            if detail := getattr(post.content, "detail", None):
                self.seen.add(("phases", getattr(detail, "phase", None)))


def never_reached(seen):
    return {group: [name for name in names if (group, name) not in seen] for group, names in POSSIBLE.items()}
