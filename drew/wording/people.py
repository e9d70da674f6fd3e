from drew.chat import OPERATOR


def mention(user: str) -> str:
    return "Operator:" if user == OPERATOR else f"<@{user}>"
