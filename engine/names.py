"""Names that filters and exports give a meaning of their own, so that no column may take them."""

from dataclasses import fields

from engine.facts import FILTERABLE
from engine.records import Sample

SAMPLE_FIELDS = tuple(each.name for each in fields(Sample) if each.name != "metadata")
FILTER_WORDS = ("is", "issue", "reason", "any_reason", "cause", "flip", "differ")
RESERVED_NAMES = frozenset((*SAMPLE_FIELDS, *FILTER_WORDS, *FILTERABLE))
