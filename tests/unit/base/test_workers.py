import pytest

from whytac.base.workers import Workers, split_range


@pytest.mark.parametrize(("jobs", "processes"), [(1, False), (2, False), (2, True)])
def test_map_preserves_order_and_reports_progress(jobs, processes):
    reports = []
    workers = Workers(jobs=jobs, progress=lambda *report: reports.append(report))
    assert workers.map("Counting", abs, [-3, 1, -2], processes=processes) == [3, 1, 2]
    assert reports == [("Counting", completed_count, 3) for completed_count in range(4)]


def test_map_propagates_task_exception():
    with pytest.raises(ValueError, match="invalid literal"):
        Workers(jobs=2).map("Parsing", int, ["1", "x"])


def test_map_threads_preserves_order_without_progress():
    reports = []
    workers = Workers(jobs=2, progress=lambda *report: reports.append(report))
    assert (workers.map_threads(abs, [-3, 1, -2]), reports) == ([3, 1, 2], [])


def test_split_range_returns_consecutive_chunks():
    assert split_range(5, 2) == [range(2), range(2, 4), range(4, 5)]
    assert split_range(0, 2) == []
