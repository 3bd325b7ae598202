"""River behind FastAPI, in its fastest ordinary form. It keeps its one model in memory, and stores nothing."""

from fastapi import FastAPI
from pydantic import BaseModel
from river.anomaly import HalfSpaceTrees

app = FastAPI()
# Told the range of the made values, so that it needs no scaler.
trees = HalfSpaceTrees(limits={f"x{number}": (80, 120) for number in range(8)}, seed=0)


class Records(BaseModel):
    records: list[dict[str, float]]


class Scores(BaseModel):
    scores: list[float]


@app.post("/records")
async def feed(body: Records) -> Scores:
    scores = []
    for record in body.records:
        scores.append(trees.score_one(record))
        trees.learn_one(record)
    return Scores(scores=scores)
