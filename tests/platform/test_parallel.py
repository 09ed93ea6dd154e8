from itertools import count, islice
from operator import neg

from evosteer.platform.parallel import in_threads


def test_results_and_failures_come_in_order():
    futures = list(in_threads(lambda item: 12 // item, [1, 2, 0, 3, 4, 6], 3))
    assert isinstance(futures.pop(2).exception(timeout=0), ZeroDivisionError)
    assert [future.result(timeout=0) for future in futures] == [12, 6, 4, 3, 2]


def test_only_a_few_items_are_taken_ahead():
    items = count()
    assert len(list(islice(in_threads(neg, items, 3), 10))) == 10
    assert next(items) <= 13
