"""Keeps the keys of a burst in order, as when they are typed fast or come over a slow link."""

from __future__ import annotations

from textual.events import Key
from textual.widget import Widget


async def act_at_once(widget: Widget, event: Key) -> None:
    """Run the widget's own binding. Left to bubble up to the app, a Backspace would run after the
    letters that follow it, and a Space after the Tab that leaves its widget."""
    bindings = widget._bindings.key_to_bindings.get(event.key)
    if bindings and await widget.app.run_action(bindings[0].action, widget):
        event.stop()
