"""The section on reordered steps."""

import json

from engine.records import Reason
from tests.factories import add, judgment, record
from tests.seav_tui.explorer.driving import explore


async def test_the_order_checks_own_faults_stand_beside_sensitivity(store, seav):
    forgiven = judgment(0.75, reasons=(Reason.STRUCTURAL,))
    for variant, each in zip("abc", (1, 1, forgiven), strict=True):
        add(store, record(variant, {"seav": each, "m1": 1}, group="g", variant=variant))
    columns = json.loads(seav("report", "--json").stdout)["columns"]
    assert [columns["seav"][f"order_fault_rate_{each}"] for each in "abc"] == [0, 0, 1]
    assert (columns["seav"]["sensitivity"], "order_fault_rate_c" in columns["m1"]) == (0, False)
    assert "order check faults" in seav("report", "--section", "order").stdout
    async with explore(store) as user:
        await user.click("Order")
        assert "100.0%" in user.line("Faulted in c")
        await user.press("tab", "G", "enter")
        assert "seav:misordered variant:c" in user.text
