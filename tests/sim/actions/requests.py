"""What people ask of DREW on GitHub."""

from drew.model.front_ends.origin import GitHubPlace
from drew.model.message import github_author
from tests.sim.actions.github import any_pr
from tests.sim.actions.registry import action
from tests.sim.people import OUTSIDER_LOGIN, WRITER_LOGIN
from tests.sim.witness import Said

# Pull requests count from 1.
_ISSUES = (901, 902)
_COMMANDS = ("stop", "status", "cancel", "stop watching", "help")


def _any_place(world, random):
    """The source of a comment, and where it is."""
    if random.random() < 0.3:
        return "comment", GitHubPlace(random.choice(world.REPOS), random.choice(_ISSUES))
    key = any_pr(world, random) or any_pr(world, random, may_open=True)
    source = random.choice(["comment", "comment", "review_comment", "review"])
    return source, GitHubPlace(key.repo, key.number, 7 if source == "review_comment" else 0)


def write_on_github(world, random, tag, source, place, text, may_be_request=False):
    login = OUTSIDER_LOGIN if random.random() < 0.15 else WRITER_LOGIN
    world.note(f"{login} adds the {source} {text!r} on {place.repo}#{place.number} ({tag})", is_step=True)
    asked = world.requests.add(tag, source, place, login, text)
    asked.is_excused = not world.is_listening_to(place.repo)
    world.witness.said[tag] = Said(tag, github_author(login), may_be_request=may_be_request)
    world.send_request_webhook(asked.request)
    return asked


@action(5)
async def ask_on_github(world, random, tag):
    is_request = random.random() < 0.5
    text = f"fix the {tag}" if is_request else f"what does {tag} do?"
    write_on_github(world, random, tag, *_any_place(world, random), text, is_request)


@action(2)
async def command_on_github(world, random, tag):
    write_on_github(world, random, tag, *_any_place(world, random), random.choice(_COMMANDS))


@action(1)
async def label_an_issue(world, random, tag):
    place = GitHubPlace(random.choice(world.REPOS), 1000 + int(tag[1:]))
    write_on_github(world, random, tag, "label", place, "", may_be_request=True)


@action(1)
async def edit_a_comment_into_a_command(world, random, tag):
    world.requests.edit_into_command(write_on_github(world, random, tag, *_any_place(world, random), f"fix the {tag}"))
    world.note(f"{tag} was a remark, and was edited", is_step=True)


@action(1)
async def delete_a_comment(world, random, tag):
    for asked in [one for one in world.requests.asked.values() if one.request.source.endswith("comment")][-1:]:
        world.note(f"{asked.tag} is deleted", is_step=True)
        asked.is_deleted = True
        world.send_request_webhook(asked.request)


@action(1)
async def lock_or_unlock_a_conversation(world, random, tag):
    for asked in list(world.requests.asked.values())[-1:]:
        conversation = asked.request.place.conversation
        world.note(f"the lock on the conversation of {asked.tag} is turned", is_step=True)
        world.comments.locked ^= {conversation}
