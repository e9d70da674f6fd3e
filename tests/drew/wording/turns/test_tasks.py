from drew.claude.task_list import Task
from drew.wording.turns.tasks import task_lines


def test_each_task_is_one_short_line_with_its_mark():
    tasks = [Task("1", "Read\nit", "completed"), Task("2", "Fix", "in_progress"), Task("3", "x" * 500)]
    done, current, to_do = task_lines(tasks)
    assert (done, current) == ("✓ Read it", "▸ Fix") and to_do.startswith("○ xx") and len(to_do) <= 102


def test_a_long_list_shows_what_is_around_the_current_task_and_counts_the_rest():
    statuses = ["completed"] * 20 + ["in_progress"] + ["pending"] * 29
    lines = task_lines([Task(str(number), str(number), status) for number, status in enumerate(statuses)])
    assert lines == ["… 18 earlier, 18 done", "✓ 18", "✓ 19", "▸ 20", *(f"○ {n}" for n in range(21, 26)), "… 24 more"]
