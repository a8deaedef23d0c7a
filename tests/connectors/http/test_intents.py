import pickle

from console.flows.deliveries import call_log
from console.flows.deliveries.entries import NoDeliveries
from console.flows.records.batches import Objects, Origins


class Written(NoDeliveries):
    def __init__(self):
        self.intents = []

    def write(self, changes):
        copy = pickle.loads(pickle.dumps(changes))
        self.intents += [
            (each.identities, each.about, [(one.key, one.digest, one.record, one.place) for one in each.rejections])
            for each in copy.intents
        ]


def test_records_of_mixed_origin_are_logged_the_same_together_as_apart(bench_with, server, monkeypatch):
    def logged(**fields):
        remembered = [(("changed", f"{n:032x}", f"={n:032x}"),) if n % 7 < 4 else () for n in range(30)]
        records = Objects(({"id": n} for n in range(30)), Origins(memory_keys=remembered))
        bench = bench_with()
        bench.host.deliveries = Written()
        bench.records([records], method="POST", path="orders", parallel=8, **fields)
        return bench.host.deliveries.intents

    server.on("*", {"ok": True})
    together = logged(), logged(batch=2)
    monkeypatch.setattr(call_log, "_kind", lambda call: call)
    assert (logged(), logged(batch=2)) == together
    assert list(map(len, together)) == [30, 15]
