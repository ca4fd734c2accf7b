"""The layer around every judge and evidence source: cache, retries, pacing, caps and trace."""

from engine.calls.forecast import Forecast, Forecaster, ServiceForecast
from engine.calls.gateway import Gateway
from engine.calls.inquiry import TracedInquiry
from engine.calls.meter import Meter
from engine.calls.pacing import Patience
from engine.calls.prices import Prices

__all__ = [
    "Forecast",
    "Forecaster",
    "Gateway",
    "Meter",
    "Patience",
    "Prices",
    "ServiceForecast",
    "TracedInquiry",
]
