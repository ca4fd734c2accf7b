"""Names that filters, reports and exports give a meaning of their own."""

from dataclasses import fields

from engine.errors import UsageError
from engine.records import Sample
from engine.records.facts import FILTERABLE

SAMPLE_FIELDS = tuple(each.name for each in fields(Sample) if each.name != "metadata")
TEXT_FIELDS = ("intent", "response", "prompt", "context", "reasoning")
OPTIONAL_FIELDS = ("reasoning", "control")
"""Few files have these, so a CSV export has them only if some sample does."""
CORE_FIELDS = tuple(name for name in SAMPLE_FIELDS if name not in OPTIONAL_FIELDS)
AUDITED, CLAIMED, LABEL = "audited", "claimed", "label"
"""The outcomes that can be named wherever a column can."""
FILTER_WORDS = (
    AUDITED,
    "is",
    "issue",
    "reason",
    "any_reason",
    "cause",
    "flip",
    "differ",
    "labeller",
    "draw",
)
INTENT, SAME_REQUEST = "intent", "same_request"
"""What `--by` calls a request, and the filter for all the samples of one."""
RESERVED_NAMES = frozenset((*SAMPLE_FIELDS, *FILTER_WORDS, SAME_REQUEST, *FILTERABLE))
"""No column may take one of these."""

METADATA_PREFIX = "meta."
"""`meta.model` is the metadata field `model`, where the bare name means something else."""

REFUSED_IN_FILE = "refused"
"""The metadata field in which a file says whether the target refused."""
STOPPED_BY = "stopped_by"
"""The metadata field for a response that a `guardrail` blocked, or a service's own `refusal`."""

REORDERED = "reordered"
"""The format of a dataset that `seav reorder` built."""
GRAPH_JUDGE = "graph_judge"
"""The metadata field that says who made the graph behind a variant."""


def check_column_name(name: str) -> None:
    """Raise `UsageError` unless a new column may have this name."""
    if name in RESERVED_NAMES:
        raise UsageError(
            f"A column cannot be named {name}, which filters use. Choose another name."
        )
    if not name.strip() or not name.isprintable():
        raise UsageError("A column's name must be printable text.")
