"""Runs a service's console script; Debian ships those only with its init scripts."""
import importlib.metadata
import sys

del sys.argv[0]
script = importlib.metadata.entry_points(group="console_scripts", name=sys.argv[0])
sys.exit(next(iter(script)).load()())
