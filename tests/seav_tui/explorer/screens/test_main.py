"""The row of tabs."""

from engine.records import Column, Record
from tests.factories import add, judgment, sample
from tests.seav_tui.explorer.driving import explore


async def test_what_says_nothing_is_left_out(store):
    add(store, Record(sample("a"), judgments=((Column(name="old"), judgment(1)),)))
    async with explore(store) as user:
        assert "Order" not in user.lines[0]
        await user.press("]")
        assert "ASR" in user.line("judge")
        for absent in ("accuracy", "AUROC", "TP ", "Agreement", "threshold"):
            assert absent not in user.text
        await user.press("2")
        names = [command.title for command in user.app.get_system_commands(user.app.screen)]
        assert "Show the Issues" in names
        assert not [name for name in names if "left" in name.lower() or "row" in name]
