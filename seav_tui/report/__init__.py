"""The report: `build` gives plain data, which `terminal`, `markdown` and `latex` write out."""
