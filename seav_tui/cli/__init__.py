"""The `seav` command. Each subcommand imports what it needs when it runs, to keep help fast."""
