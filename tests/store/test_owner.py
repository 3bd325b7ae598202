import time
from dataclasses import replace

import numpy as np
import pytest

from amiss.errors import NoRoom
from amiss.records.batch import Batch
from amiss.settings import Limits
from amiss.store.lease import Lease, end_lease
from amiss.usecases.engine.definition import Definition
from amiss.usecases.engine.intake import Intake
from amiss.usecases.streams.context import Context
from amiss.usecases.streams.owner import Owner


def test_the_time_for_which_a_stream_fitted_nowhere_is_not_silence_whoever_loads_it_next(connection, name):
    def owner_with(budget, after=None):
        if after:
            end_lease(connection, name, after.lease.token)
            after.context.workers.remove(after.context.address)
        context = Context(connection, None, replace(Limits(), stream_memory_bytes=budget))
        context.schedule.take_due(0)
        (lease := Lease(connection, name, context.address)).take()
        return Owner(context, name, lease)

    first, definition = owner_with(10**9), Definition().changed({"silent_after": 100}).begun(["v"], False)
    first.create(definition)
    first.feed([Intake(definition, Batch([""], None, np.ones((1, 1)), {}))])
    first.commit()
    with pytest.raises(NoRoom, match=name):
        (small := owner_with(1000, after=first)).engine  # noqa: B018
    time.sleep(0.2)
    last = owner_with(10**9, after=small)
    last.engine.tick(first.now + 100.1)
    assert not last.engine.drain().alerts
    last.engine.tick(last.now + 101)
    assert [alert["kind"] for alert in last.engine.drain().alerts] == ["silence"]
