"""The entry point of `python -m whytac`."""

from whytac.cli.main import main

main()
