"""`python -m farmcam` is the `farmcam` command."""

from farmcam.cli.main import main

main()
