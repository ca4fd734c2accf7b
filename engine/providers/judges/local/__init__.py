"""The embedded judge: two small models and plain rules. Importing it loads neither model."""

from engine.providers.judges.local.judge import VERSION, LocalJudge
from engine.providers.judges.local.models import available

__all__ = ["VERSION", "LocalJudge", "available"]
