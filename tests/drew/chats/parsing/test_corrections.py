from drew.chats.parsing.corrections import forbids_pushing, is_correction

CORRECTIONS = """
stop, wrong file|Stop! wrong file|STOP - that is the old one|stop. Use main|stop: wrong branch|stop — not that
wait|Wait, use the other one|wait for CI, then merge main|wait... why?|waittt no|*wait*, not that|:warning: wait!
no, the other one|No, thanks|no wait|No no, not that|nooo, keep it|no! keep it|no wait use tabs|no - keep it
actually use tabs|Actually, skip it|oh wait, it is fine|oops, actually no|please stop, wrong file
nope, wrong file|Nope! the other one|stop @DREW wrong file|stop <@U1>, wrong file|wait @DREW not that|\u00a0 no, keep it
STOP wrong file|stop that's the wrong test|stop don't push|nooo not that one|hold on, that's prod|stop pushing
don't push|Please do not push yet!|dont push anything, I am rebasing
"""
OTHERS = """
stop notifications at night|stop its retries|hold on to the lock for longer|no notes|stop this job from running
stopwatch is broken|waiting on CI is slow|no idea|no tests fail|stop the cron job from running twice|note, this is new
waitress crashes|wait_for is slow|wait-list is full|wait() never returns|no-op writes are slow|stop.py is broken
it is actually fine|can you wait, please|`wait` is a builtin|> wait, not that|nobody, really|no.5 is wrong
don't push to main|don't commit the lockfile|review #12 too, don't push
~wait, not that~ carry on|~~stop, wrong file~~ looks good|~don't push~ thanks
"""
FORBIDDING = """
wait, don't push|Wait don’t push yet|stop, do not push anything|no, dont commit or push|wait, don't push until I say
actually, comments only|no, don't push to my branch|stop, no pushes|wait, don't change anything|wait, hold off pushing
stop don't push|stop pushing to my branch|wait, ~don't push~
"""
ALLOWING = """
wait, don't push to main|stop, don't touch utils.py|no, don't commit the lockfile|wait, don't force-push
actually just add comments to the code|wait, `don't push` is the test's name|no, don't change the README
"""


def cases(table):
    return [case for line in table.strip().split("\n") for case in line.split("|")]


def test_a_correction_is_known_by_how_it_begins():
    assert [text for text in [*cases(CORRECTIONS), "stop\nwrong file"] if not is_correction(text)] == []
    assert [text for text in cases(OTHERS) if is_correction(text)] == []


def test_only_a_ban_on_all_pushes_takes_them_away():
    assert [text for text in cases(FORBIDDING) if not forbids_pushing(text)] == []
    assert [text for text in cases(ALLOWING) if forbids_pushing(text)] == []
