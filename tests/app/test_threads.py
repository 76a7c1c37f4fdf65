import itertools
import threading

import pytest

from cranepilot.app.threads import in_order


def test_answers_keep_their_order_when_later_ones_finish_first():
    second_done = threading.Event()

    def work(item):
        assert item or second_done.wait(30)
        second_done.set()
        return item

    assert list(in_order(work, range(20), 2)) == list(range(20))


@pytest.mark.parametrize("at_once", [1, 3])
def test_it_takes_only_a_few_items_ahead_and_an_error_leaves_no_thread(at_once):
    items, threads = itertools.count(-50), threading.active_count()
    with pytest.raises(ZeroDivisionError):
        list(in_order(lambda item: 1 / item, items, at_once))
    assert next(items) <= 2 * at_once
    assert threading.active_count() <= threads
