import pickle
import tracemalloc

import numpy as np

from railsift.core.spool import Spool


def test_a_long_spool_gives_its_items_back_without_holding_them():
    tracemalloc.start()
    spool = Spool(np.full(2**17, number, float) for number in range(60))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 5 * 2**20
    assert [item[-1] for item in spool] == list(range(60))
    assert spool[-1][0] == 59


def test_a_spool_can_be_read_as_it_grows_and_sent_to_another_process():
    spool = Spool(["first", "second"])
    assert (spool[0], spool.append("third")) == ("first", 2)
    assert list(pickle.loads(pickle.dumps(spool))) == ["first", "second", "third"]
