"""The `seav` command.

`commands` declares each subcommand's help and flags. The function that does its work lies in a
module of its own, which is imported only when the subcommand runs, so that help is instant.
"""

from seav_tui.packages import prefer_our_own

prefer_our_own()
