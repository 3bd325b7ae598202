"""Never run: mypy checks that callers see these types. An ignore that is not needed fails it too."""

from typing import assert_type

import numpy as np

from amiss_client import AsyncClient, Client
from amiss_client.replies import Drift, Model


def sync(amiss: Client) -> None:
    assert_type(amiss.train("m", np.zeros((3, 2)), by="route", family="normal"), Model)
    assert_type(amiss.score_one("m", {"ms": 1})["flag"], bool)
    amiss.score("m", [{"ms": 1}], explain="yes")  # type: ignore[arg-type]


async def awaited(amiss: AsyncClient) -> None:
    assert_type(await amiss.drift("m"), Drift)
    assert_type((await amiss.feed("s", {"ms": 1}))["flags"], list[bool | None])
