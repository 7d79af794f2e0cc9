"""`python -m sayso`."""

from importlib import import_module

# The module is imported by name, because this folder and `adapters/` become one package only once they are installed.
import_module("sayso.adapters.cli.main").main()
