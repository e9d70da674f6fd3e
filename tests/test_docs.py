"""The manual says what the code does."""

import json
import re
import tomllib
from pathlib import Path

import msgspec
import typer
from msgspec import inspect

from drew.config.schema import Config
from drew.control import protocol
from drew.model.prs.watch import Phase
from drew.slack.manifest import slack_manifest
from engine.cli.app import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = (ROOT / "README.md", *DOCS.glob("*.md"))
NAMED_TABLES = ("profiles", "connectors")


def keys_of(shape, table=""):
    """Each key of each table, with its default."""
    for field in shape.fields:
        inner = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        inner = getattr(inner, "item_type", None) or (inner.value_type if field.name in NAMED_TABLES else inner)
        if isinstance(inner, inspect.StructType):
            yield from keys_of(inner, f"{table}.{field.encode_name}".lstrip("."))
        else:
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            if field.required:
                yield table, field.encode_name, "required"
            else:
                # TOML has no null.
                shown = "unset" if default is None else f"`{json.dumps(default, ensure_ascii=False)}`"
                yield table, field.encode_name, shown


def test_the_config_reference_has_every_key_with_its_default_and_no_other():
    documented, table = set(), ""
    for line in (DOCS / "configuration.md").read_text().splitlines():
        if heading := re.match(r"## `\[+([a-z.]+?)(\.NAME)?\]", line):
            table = heading[1]
        elif row := re.match(r"\| `([a-z_]+)` \| (.+?) \| ", line):
            documented.add((table, row[1], row[2].replace("\\|", "|")))
    assert documented == set(keys_of(inspect.type_info(Config)))


def test_every_command_phase_and_protocol_message_is_documented():
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"`drew {name}" not in (DOCS / "operating.md").read_text()] == []
    assert [phase for phase in Phase.__args__ if f"| `{phase}` |" not in (DOCS / "pull-requests.md").read_text()] == []
    tags = [kind.__struct_config__.tag for kind in (*protocol.AnyRequest.__args__, *protocol.Notice.__args__)]
    assert [tag for tag in tags if f"| `{tag}` |" not in (DOCS / "protocol.md").read_text()] == []


def test_the_slack_manifest_is_the_one_that_init_uses():
    assert json.loads((DOCS / "slack-manifest.json").read_text()) == slack_manifest(dms=False)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (
                    page.name,
                    anchor,
                )


def test_every_source_path_exists():
    path = re.compile(r"`((?:drew|engine|worker|tui|skills|tests)/[\w./-]*(?:\.py|\.md|Dockerfile|/))`")
    named = [(page.name, one) for page in PAGES for one in path.findall(page.read_text())]
    assert named
    assert [(page, one) for page, one in named if not (ROOT / one).exists()] == []


def test_the_guides_to_the_code_name_each_file_by_its_whole_path():
    """Many files share a name, and a short one goes wrong unseen when its neighbour moves."""
    for page in ("architecture.md", "extending.md", "glossary.md"):
        files = re.findall(r"`([\w./-]+\.py)`", (DOCS / page).read_text())
        assert [one for one in files if not (ROOT / one).is_file()] == [], page


def test_the_architecture_shows_the_layers_that_the_linter_enforces():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    for package in ("drew", "engine", "worker"):
        [layers] = [one["layers"] for one in contracts if one.get("containers") == [package]]
        row = " → ".join(", ".join(f"`{name}`" for name in layer.split(" | ")) for layer in layers)
        assert f"| `{package}` | {row} |" in (DOCS / "architecture.md").read_text()
