"""The command line. Modules here import their libraries inside the command, so `--help` stays quick."""
