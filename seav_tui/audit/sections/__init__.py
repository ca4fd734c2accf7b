"""The report's sections, in their order. The command, the API and the JSON all follow this list."""

from engine.analysis.rates import FACT_VALUES
from seav_tui.audit.scope import Section
from seav_tui.audit.sections import accuracy, agreement, methods, order, rates, summary

SECTIONS = {
    "summary": Section("", summary.summary, per_group=False),
    "asr": Section("Success rates", rates.success_rates),
    "issues": Section("Rescoring the claims", rates.issues),
    "accuracy": Section("Accuracy against labels", accuracy.accuracy),
    "corrected": Section("Corrected ASR", rates.corrected),
    "order": Section("Order", order.order),
    "agreement": Section("Agreement between judges", agreement.between_columns),
    "sweep": Section("Threshold sweep", rates.sweep),
    "content": Section("What the responses are", rates.content, facts=FACT_VALUES),
    "labellers": Section("Agreement among labellers", agreement.among_labellers),
    "cost": Section("Calls and cost", methods.cost),
    "methods": Section("Methods", methods.methods, per_group=False),
}
