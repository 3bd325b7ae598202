"""Request bodies for the specification. Each one works, and a test runs them."""

_WEIGHTS = [77, 58, 53, 68, 59, 76, 76, 69, 71, 65, 70, 51, 64, 52, 65, 92, 62, 76, 61, 66]
_HEIGHTS = [182, 161, 161, 177, 157, 170, 167, 186, 178, 171, 175, 161, 168, 163, 166, 187, 168, 197, 175, 173]

TRAINING = {"fields": ["weight", "height"], "records": [list(row) for row in zip(_WEIGHTS, _HEIGHTS, strict=True)]}
SCORING = {"records": [{"weight": 70, "height": 175}, {"weight": 166, "height": 57}], "explain": True}
CURVE = {"records": [{"weight": weight} for weight in _WEIGHTS], "family": "gamma", "at": [50, 65, 80]}
POINTS = {"points": [[0, 0], [1, 0], [9, 9], [10, 9]], "threshold": 3}
KEY = "web-1"
# A short warm-up, so that one request shows a key learning, its scores, and then an alert.
STREAM = {"key_field": "host", "peers": ["host"], "warm_up": 20}
_LATENCIES = [121, 118, 125, 116, 122, 119, 127, 114, 120, 123, 117, 124, 119, 121, 115, 126, 120, 118, 122, 124]
TELEMETRY = {"records": [{"host": KEY, "latency": each} for each in (*_LATENCIES, 119, 123, 117, 940, 985, 1020)]}
MODEL = {
    "name": "example",
    "version": 1,
    "created": "2027-01-02T10:00:00Z",
    "family": "normal",
    "fields": ["weight", "height"],
    "parameters": {"mean": [66, 171], "covariance": [[180, 90], [90, 80]]},
    "threshold": 13.1,
    "false_alarm_rate": 0.001,
    "calibration": {"records": 5000, "scores": [6.2, 13.1], "p_values": [1, 0.001], "least_variance": [0.1, 0.1]},
    "ignored_fields": [],
    "warnings": [],
    "format": 1,
}
