"""The report: `build` gives typed figures and an outline of blocks, which each format writes."""
