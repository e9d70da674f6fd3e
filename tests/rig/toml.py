import json


def dumps(table):
    """TOML with every table inline, which is all that tests need."""
    return "".join(f"{json.dumps(key)} = {_value(value)}\n" for key, value in table.items() if value is not None)


def _value(value):
    if isinstance(value, dict):
        return "{" + dumps(value).strip().replace("\n", ", ") + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def merged(base, changes):
    both = {key: merged(base[key], value) for key, value in changes.items() if _are_tables(base.get(key), value)}
    return base | changes | both


def _are_tables(*values):
    return all(isinstance(value, dict) for value in values)
