import textwrap

from drew.slack_text import to_plain


def print_thread_as_it_unfolds(world, show):
    names = {user: fields.get("real_name", user).split()[0] for user, fields in world.slack.users.items()}
    names[world.slack.bot_user] = "DREW"

    def print_message(message):
        if not message.get("thread_ts"):
            show(f"\n── #eng {'─' * 70}")
        if not message.get("blocks"):
            text = textwrap.indent(to_plain(message["text"], names, links=False), " " * 7).lstrip()
            show(f"\n{names[message['user']]:<6} {text}")

    world.slack.on_change.append(print_message)
