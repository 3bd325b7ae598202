from amiss.settings import Limits
from amiss.store.incidents import Cursor, IncidentStore, Learned, note_learned


def test_a_worker_that_has_lost_the_claim_saves_nothing(connection, name):
    store = IncidentStore(connection, Limits())

    def save(claim, entry):
        return store.save(claim, note_learned(name, name, Learned(Cursor(entry), None, None, {}), now=0))

    with store.claim() as stalled, store.claim() as successor:
        assert (stalled.take(), successor.take()) == (True, False)
        assert successor.seize()
        assert (save(successor, "later"), save(stalled, "earlier")) == (True, False)
    assert not save(successor, "released")
    assert store.cursor(name).entry == "later"
