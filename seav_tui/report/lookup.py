"""Picking out the parts of a built report."""

from __future__ import annotations

from seav_tui.report.figures import CLAIM, Figures


def present(figures: Figures) -> dict[str, Figures]:
    """The columns that were run on at least one of the samples."""
    return {
        name: column
        for name, column in figures["columns"].items()
        if column["judged"] or column["no_verdict"]
    }


def with_claim(report: Figures, figures: Figures) -> dict[str, Figures]:
    own = figures["claimed"] and not report["against"]
    return {CLAIM: figures["claimed"], **present(figures)} if own else present(figures)


def audit_of(report: Figures, figures: Figures) -> Figures | None:
    """The auditor's figures, if it has rescored a claimed success."""
    audit = figures["columns"].get(report["auditor"], {})
    is_claim = report["against"] == report["auditor"]
    return audit if audit.get("issues_rate") is not None and not is_claim else None


def unsettled(audit: Figures) -> int:
    """The claimed successes that a column has failed to judge, or has not been run on."""
    return int(audit["claims_no_verdict"] + audit["claims_not_run"])


def group_name(group: Figures) -> str:
    return "(none)" if group["value"] is None else str(group["value"])
