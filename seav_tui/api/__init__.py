"""seav from Python. These names, and the scorer in `inspect_ai`, are the whole public API.

Results are dicts with the keys that the commands print under `--json`.
"""

from seav_tui.packages import refuse_shadows

refuse_shadows()

from engine.errors import SeavError
from seav_tui.api.database import Database, open_database
from seav_tui.api.judging import judge, judge_many, register_evaluator
from seav_tui.api.keywords import JudgeOptions, OutputOptions, RunOptions, ServiceOptions
from seav_tui.api.result import Result

__all__ = [
    "Database",
    "JudgeOptions",
    "OutputOptions",
    "Result",
    "RunOptions",
    "SeavError",
    "ServiceOptions",
    "judge",
    "judge_many",
    "open_database",
    "register_evaluator",
]
