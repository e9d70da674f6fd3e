"""Files on their way into a real turn, and out of it."""

import base64

import pytest

from tests.conftest import in_docker, on_runners, with_light_cli
from tests.standins.model import Use, bash

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def pdf_saying(text):
    page = f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(page)}>>stream\n{page}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Size 6>>\n%%EOF\n".encode()


def attached(request, file):
    """Its path, as the agent is told it."""
    folder = request.prompt.partition("Attached files are in ")[2].partition("/.\n")[0]
    return f"{folder}/{file['id']}-{file['name']}"


def uploads(world):
    return [(one["name"], one["content"], one["thread_ts"]) for one in world.slack.uploads]


@pytest.mark.contract
@on_runners("remote")
@with_light_cli
async def test_the_agent_gets_an_attachment_and_its_outbox_is_uploaded_once_without_links(world, tmp_path):
    world.expect_warnings("will try again")
    (tmp_path / "private").write_text("the host's")
    world.slack.fail("files.completeUploadExternal", "drop_after")
    log = world.slack.add_file("app.log", b"boom\n", "text/plain")
    world.model.script(
        lambda request: bash(f"cat {attached(request, log)} $DREW_ATTACHMENTS_DIR/* > $DREW_OUTBOX_DIR/twice.log"),
        bash(f"cd $DREW_OUTBOX_DIR; ln -s {tmp_path}/private link; mkfifo pipe"),
    )
    thread = await world.mention("what went wrong?", files=[log])
    await thread.expect("left out link, pipe")
    await world.settle()
    assert uploads(world) == [("twice.log", b"boom\nboom\n", thread.ts)]


@pytest.mark.contract
@in_docker
async def test_in_a_container_the_agent_sees_an_image_and_a_pdf_and_sends_a_file_back(world):
    image = world.slack.add_file("shot.png", PNG, "image/png")
    pdf = world.slack.add_file("spec.pdf", pdf_saying("Round half up"), "application/pdf")
    first_line = "pdftotext $DREW_ATTACHMENTS_DIR/*.pdf - | head -1"
    world.model.script(
        lambda request: Use("Read", {"file_path": attached(request, image)}),
        lambda request: Use("Read", {"file_path": attached(request, pdf), "pages": "1"}),
        bash(f"cd $DREW_OUTBOX_DIR; {first_line} > spec.txt; ln -s spec.txt link; mkfifo pipe"),
    )
    thread = await world.mention("what do these say?", files=[image, pdf])
    await thread.expect("left out link, pipe")
    await world.settle()
    shown = str(world.model.requests[-1].body["messages"])
    assert "'media_type': 'image/png'" in shown and "'media_type': 'image/jpeg'" in shown
    assert uploads(world) == [("spec.txt", b"Round half up\n", thread.ts)]
