"""Every statistic, computed from a columnar `Table`. The report and the explorer share them."""
