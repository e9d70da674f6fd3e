"""Who may talk to DREW."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct

Standing = Literal["member", "guest", "outsider", "bot", "unknown"]


class Person(Struct, frozen=True):
    id: str
    name: str
    standing: Standing


def person_from(user: Mapping[str, Any], team_id: str, enterprise_id: str) -> Person:
    """`user` is what users.info gives."""
    profile = user.get("profile") or {}
    name = user.get("real_name") or profile.get("real_name") or profile.get("display_name") or user.get("name")
    return Person(user["id"], " ".join((name or user["id"]).split()), _standing(user, team_id, enterprise_id))


def _standing(user: Mapping[str, Any], team_id: str, enterprise_id: str) -> Standing:
    same_organisation = enterprise_id and (user.get("enterprise_user") or {}).get("enterprise_id") == enterprise_id
    if user.get("is_bot"):
        return "bot"
    if user.get("is_stranger") or not (user.get("team_id") == team_id or same_organisation):
        return "outsider"
    if user.get("is_restricted") or user.get("is_ultra_restricted"):
        return "guest"
    return "unknown" if user.get("deleted") else "member"
