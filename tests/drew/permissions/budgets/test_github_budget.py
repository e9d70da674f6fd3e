from drew.permissions.budgets.github_budget import HourlyBudget, budget_objection


def test_a_turn_gets_a_fifth_of_the_hour_and_none_of_its_last_tenth():
    cases = [(3000, 999, 0), (3000, 1000, 0), (499, 0, 0), (0, 5000, 60)]
    objections = [budget_objection(HourlyBudget(5000, left, 60), spent, now) for left, spent, now in cases]
    assert objections == [None, "share", "reserve", None]
