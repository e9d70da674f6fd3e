import json

from engine.slack.outgoing.transcript_reader import TranscriptReader


def used(name, given, report):
    call = {"type": "tool_use", "id": "t", "name": name, "input": given}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "ok"}
    events = [
        {"type": "assistant", "message": {"model": "m", "content": [call]}},
        {"type": "user", "message": {"content": [result]}, "tool_use_result": report},
    ]
    return "".join(json.dumps(event) + "\n" for event in events)


def created(subject):
    return used("TaskCreate", {"subject": subject}, {"task": {"id": subject, "subject": subject}})


def test_a_task_from_the_start_of_a_long_transcript_is_kept_and_half_a_line_waits(tmp_path):
    path = tmp_path / "transcript.jsonl"
    whole = created("First") + used("Bash", {"command": "make"}, "x" * 100_000) * 15 + created("Second")
    path.write_text(whole[:-20])
    reader = TranscriptReader(path)
    assert not reader.read_on() and reader.current_tool == "Bash make"
    assert reader.read_on() and [task.subject for task in reader.tasks] == ["First"]
    path.write_text(whole)
    assert reader.read_on() and [task.subject for task in reader.tasks] == ["First", "Second"]
