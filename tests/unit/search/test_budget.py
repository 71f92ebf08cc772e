import time

from whytac.search.budget import Budget


def test_pause_stops_the_clock_of_every_related_budget(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    parent = Budget(timeout=10)
    now[0] = 1
    child = parent.create_child(timeout=4)
    with child.pause():
        now[0] = 100
    now[0] = 102
    assert (parent.remaining_seconds, child.remaining_seconds) == (7, 2)


def test_child_is_limited_by_its_parent_and_charges_it():
    parent = Budget(max_tactic_calls=5)
    parent.add_tactic_calls(3)
    child = parent.create_child(timeout=60, max_tactic_calls=100)
    assert not child.is_exhausted()
    child.add_tactic_calls(2)
    assert child.is_exhausted() and parent.tactic_calls == 5
