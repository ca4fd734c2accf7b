"""The explorer's screens, and the panes behind its tabs."""
