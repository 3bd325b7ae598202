"""Made telemetry, with the alerts that a person on call would want from it."""
