"""The layer around every judge and evidence source: cache, retries, pacing, caps and trace."""

from engine.running.calls import TracedInquiry
from engine.running.forecast import Forecast, Forecaster, ServiceForecast
from engine.running.gateway import Gateway, Meter
from engine.running.prices import Prices
from engine.running.throttle import RetryPolicy

__all__ = [
    "Forecast",
    "Forecaster",
    "Gateway",
    "Meter",
    "Prices",
    "RetryPolicy",
    "ServiceForecast",
    "TracedInquiry",
]
