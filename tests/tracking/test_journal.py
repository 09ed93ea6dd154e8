from hypothesis import given
from hypothesis import strategies as st

from evosteer.platform.journal import CallKey, Reply, Spent
from evosteer.platform.runs import Case
from evosteer.tracking.journal import StoreJournal
from evosteer.tracking.store import Store

KEYS = [CallKey("setting", Case(1, 1, 0), number, "hash") for number in range(3)]


def journal(root="mlruns", study="small"):
    return StoreJournal(Store(root), study)


@given(text=st.text(), lost=st.integers(2, 150))
def test_a_torn_last_line_loses_only_itself(tmp_path_factory, text, lost):
    root, reply = tmp_path_factory.mktemp("store"), Reply(text, "complete", 9, 0, 0, 2, "model", 0.5)
    for key in KEYS[:2]:
        journal(root).keep(key, reply, durable=False)
    (path,) = journal(root).files(["setting"])
    path.write_bytes(path.read_bytes()[:-lost])
    journal(root).keep(KEYS[2], reply, durable=False)
    assert [journal(root).recall(key) for key in KEYS] == [reply, None, reply]


def test_an_unsettled_reservation_counts_in_full_and_only_for_its_study():
    writer = journal()
    tickets = [writer.reserve(1.0, durable=True) for _ in range(3)]
    writer.settle(tickets[0], Spent(0.25, 1))
    writer.settle(tickets[1], Spent(0.0, 0))
    assert journal().spent() == Spent(1.25, 2)
    assert journal(study="other").spent() == Spent(0, 0)


def test_reading_writes_nothing(tmp_path):
    assert journal().recall(KEYS[0]) is None
    assert journal().files(["setting"]) == []
    assert list(tmp_path.iterdir()) == []
