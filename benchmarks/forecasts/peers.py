"""Other forecasters, with a daily and a weekly season. Neither is a dependency: install them to run these."""

import logging

import numpy as np

from benchmarks.forecasts.accuracy import BUCKET, DAY

_AHEAD = DAY // BUCKET


def mstl(past: np.ndarray, _origin: float) -> np.ndarray:
    from statsforecast.models import MSTL

    return MSTL(season_length=[_AHEAD, 7 * _AHEAD]).forecast(past, _AHEAD)["mean"]


def prophet(past: np.ndarray, origin: float) -> np.ndarray:
    import pandas as pd
    from prophet import Prophet

    logging.getLogger("cmdstanpy").disabled = True
    times = pd.to_datetime(origin + BUCKET * np.arange(-len(past), _AHEAD), unit="s")
    model = Prophet(daily_seasonality=True, weekly_seasonality=True, yearly_seasonality=False)
    model.fit(pd.DataFrame({"ds": times[:-_AHEAD], "y": past}))
    return model.predict(pd.DataFrame({"ds": times[-_AHEAD:]}))["yhat"].to_numpy()
