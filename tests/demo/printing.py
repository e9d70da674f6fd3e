import textwrap

from drew.slack_text import to_plain


def print_thread_as_it_unfolds(world):
    names = {user: fields.get("real_name", user).split()[0] for user, fields in world.slack.users.items()}
    names[world.slack.bot_user] = "DREW"

    def print_message(message):
        if not message.get("thread_ts"):
            print(f"\n── #eng {'─' * 70}")
        if not message.get("blocks"):
            text = textwrap.indent(to_plain(message["text"], names), " " * 7).lstrip()
            print(f"\n{names[message['user']]:<6} {text}", flush=True)

    world.slack.on_change.append(print_message)
