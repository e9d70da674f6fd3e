from engine.runtime.webhook_allowance import WebhookAllowance


def test_only_so_many_readings_are_allowed_in_ten_minutes_and_a_refusal_is_not_counted():
    allowance = WebhookAllowance(2)
    assert [allowance.take(now) for now in (0, 100, 599, 600, 699, 700)] == [True, True, False, True, False, True]


def test_a_clock_that_is_set_back_holds_nothing_up():
    allowance = WebhookAllowance(1)
    assert [allowance.take(now) for now in (5000, 5000, 0)] == [True, False, True]
