"""scikit-learn behind FastAPI, in its fastest ordinary form: `async def`, and pydantic reading and writing the JSON."""

import io
import os
from functools import cache

import joblib
import numpy as np
from fastapi import FastAPI, Request
from pydantic import BaseModel, TypeAdapter

app = FastAPI()
one_object = TypeAdapter(dict[str, float])


class Rows(BaseModel):
    records: list[list[float]]


class Objects(BaseModel):
    records: list[dict[str, float]]


class Scores(BaseModel):
    scores: list[float]


@cache
def model(name: str):
    return joblib.load(f"{os.environ['MODELS']}/{name}/model.joblib")


def scored(name: str, rows) -> Scores:
    return Scores(scores=(-model(name).score_samples(np.asarray(rows))).tolist())


def in_order(name: str, objects: list[dict[str, float]]) -> list[list[float]]:
    fields = [f"x{number}" for number in range(model(name).n_features_in_)]
    return [[record[field] for field in fields] for record in objects]


@app.post("/{name}/rows")
async def score_rows(name: str, body: Rows) -> Scores:
    return scored(name, body.records)


@app.post("/{name}/objects")
async def score_objects(name: str, body: Objects) -> Scores:
    return scored(name, in_order(name, body.records))


@app.post("/{name}/NDJSON")
async def score_lines(name: str, request: Request) -> Scores:
    return scored(name, in_order(name, list(map(one_object.validate_json, (await request.body()).splitlines()))))


@app.post("/{name}/CSV")
async def score_csv(name: str, request: Request) -> Scores:
    return scored(name, np.loadtxt(io.BytesIO(await request.body()), delimiter=",", skiprows=1, ndmin=2))


@app.post("/{name}/labelled CSV")
async def score_labelled_csv(name: str, request: Request) -> Scores:
    text, columns = io.BytesIO(await request.body()), range(2, 2 + model(name).n_features_in_)
    return scored(name, np.loadtxt(text, delimiter=",", skiprows=1, ndmin=2, usecols=columns))
