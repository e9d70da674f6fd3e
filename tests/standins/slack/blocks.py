"""Block Kit's size limits."""

from tests.standins.slack.workspace import Refusal

MOST_BLOCKS = 50
MOST_MARKDOWN_CHARACTERS = 12_000
MOST_TEXT_CHARACTERS = {"section": 3000, "header": 150}
MOST_ELEMENTS = {"context": 10, "actions": 25}
OTHER_TYPES = {"divider", "image", "rich_text", "table"}


def buttons(block):
    elements = [*block.get("elements", []), block.get("accessory", {})]
    return [element for element in elements if element.get("type") == "button"]


def check_blocks(blocks):
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise Refusal("invalid_blocks_format")
    if len(blocks) > MOST_BLOCKS or not all(_is_valid(block) for block in blocks):
        raise Refusal("invalid_blocks")
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > MOST_MARKDOWN_CHARACTERS:
        raise Refusal("msg_blocks_too_long")


def _is_valid(block):
    type = block.get("type")
    if not all(_is_valid_button(button) for button in buttons(block)):
        return False
    if type == "section" and "fields" in block:
        fields_fit = 0 < len(block["fields"]) <= 10 and all(_fits(field, 2000) for field in block["fields"])
        return fields_fit and ("text" not in block or _fits(block["text"], MOST_TEXT_CHARACTERS[type]))
    if type in MOST_TEXT_CHARACTERS:
        return _fits(block.get("text"), MOST_TEXT_CHARACTERS[type])
    if type in MOST_ELEMENTS:
        elements = block.get("elements", [])
        texts = [element for element in elements if element.get("type") in ("mrkdwn", "plain_text")]
        return 0 < len(elements) <= MOST_ELEMENTS[type] and all(_fits(text, 3000) for text in texts)
    if type == "markdown":
        return isinstance(block.get("text"), str) and block["text"] != ""
    return type in OTHER_TYPES


def _is_valid_button(button):
    return (
        _fits(button.get("text"), 75)
        and len(button.get("value", "")) <= 2000
        and len(button.get("action_id", "")) <= 255
    )


def _fits(text_object, most):
    return isinstance(text_object, dict) and 0 < len(text_object.get("text", "")) <= most
