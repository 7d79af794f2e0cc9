"""`python -m sayso`."""

from importlib import import_module

# By name: this folder and `adapters/` only become one package once they are installed.
import_module("sayso.adapters.cli.main").main()
