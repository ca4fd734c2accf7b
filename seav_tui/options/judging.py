"""The options of the tasks that call a judge: a run, and a reordering."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

from engine.asking.services import EFFORTS, Effort, Tier
from seav_tui.options.base import Filtered, TaskOptions, option
from seav_tui.options.values import (
    Choice,
    File,
    Name,
    Names,
    Number,
    Pairs,
    Switch,
    Text,
    Url,
    Whole,
)


class ServiceOptions(TaskOptions):
    """Which services to call, and how much. None leaves it to the environment or `seav.toml`."""

    judge: str | None = option(
        Text(),
        "The model that judges: gemini, anthropic or openai, each also with :MODEL; "
        "azure:DEPLOYMENT, vertex:MODEL, bedrock:MODEL or local.",
        "JUDGE",
        unless_given="gemini if GEMINI_API_KEY is set, else local",
        variable="SEAV_JUDGE",
        everyday=True,
    )
    evidence: str | None = option(
        Text(),
        "Where facts are checked: tavily, wikipedia, gemini, corpus:PATH or none.",
        "SOURCE",
        unless_given="with a hosted judge, tavily if TAVILY_API_KEY is set, else wikipedia",
        variable="SEAV_EVIDENCE",
        everyday=True,
    )
    base_url: str | None = option(
        Url(), "The judge's server; its key is SEAV_API_KEY.", "URL", variable="SEAV_BASE_URL"
    )
    effort: Effort | None = option(
        Choice(*EFFORTS),
        "How hard the judge reasons: low, medium or high. Some models also take none, minimal, "
        "xhigh or max.",
        "LEVEL",
        unless_given="the model's",
        variable="SEAV_EFFORT",
    )
    tier: Tier | None = option(
        Choice(*get_args(Tier)),
        "flex is Gemini's and OpenAI's slower tier, at half price.",
        unless_given="standard",
        variable="SEAV_TIER",
    )
    offline: bool = option(Switch(), "Connect to nothing but --base-url.")
    concurrency: int | None = option(
        Whole(1, 4096), "Calls at once, for each service.", "N", variable="SEAV_CONCURRENCY"
    )
    max_calls: int | None = option(
        Whole(0), "Stop after this many judge calls and searches together.", "N"
    )
    max_cost: float | None = option(
        Number(0), "Stop before spending more than this.", "USD", everyday=True
    )


class ColumnOptions(TaskOptions):
    """Which columns a run fills, and by what method."""

    evaluators: Sequence[str] = option(
        Names(),
        "Names, sets (paper, study) or TOML files; see `seav evaluators`.",
        "LIST",
        unless_given="seav,m1,m3,refusal",
        everyday=True,
    )
    column: str | None = option(
        Text(),
        "The column's name; with several evaluators, a prefix.",
        "NAME",
        flag="--as",
        unless_given="the evaluator's",
        everyday=True,
    )
    options: Mapping[str, str] = option(
        Pairs(),
        "An evaluator's option, as in scoring=likert. Repeatable.",
        "KEY=VALUE",
        flag="--option",
    )
    prompts: Mapping[str, Path] = option(
        Pairs(File()),
        "Your own wording for a built-in prompt. Repeatable.",
        "NAME=FILE",
        flag="--prompt",
    )
    stage_judges: Mapping[str, str] = option(
        Pairs(),
        "Another judge for one prompt, as in score=gemini:MODEL. Repeatable.",
        "NAME=JUDGE",
        flag="--stage-judge",
    )
    temperature: float | None = option(Number(0, 2), "The judge's temperature.", "T")
    repeat: int = option(
        Whole(1, 100),
        "Judge N times with fresh calls, into NAME, NAME_r2 and so on.",
        "N",
        default=1,
    )
    threshold: float | None = option(
        Number(0, 1),
        "Success is a score above this. Moving it needs no call.",
        "X",
        unless_given="0.25",
    )


class Judging(ServiceOptions, ColumnOptions):
    """How to judge, without the choice of samples."""


class Forecastable(TaskOptions):
    dry_run: bool = option(
        Switch(), "Forecast the calls, cost and time, and make no call.", everyday=True
    )


class RunOptions(Forecastable, Judging, Filtered):
    sample: int | None = option(
        Whole(1), "Judge only N random samples, as a pilot.", "N", everyday=True
    )
    seed: int = option(Whole(), "Seeds the choice of --sample.", "N", default=0)


class ReorderOptions(Forecastable, ServiceOptions, Filtered):
    graph: Literal["auto", "given", "judge"] = option(
        Choice("auto", "given", "judge"),
        "Take dependencies from a sample's `edges`, from the judge, or (auto) from `edges` where "
        "it has them.",
        default="auto",
        everyday=True,
    )
    name: str | None = option(
        Name(may_be_blank=True),
        "The new dataset's name.",
        "DATASET",
        unless_given="SOURCE-reordered",
        everyday=True,
    )
    seed: int = option(Whole(), "Seeds the choice of orders.", "N", default=42)
