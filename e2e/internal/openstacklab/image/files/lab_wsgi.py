"""Keystone and Placement for gunicorn. Both would read gunicorn's command line as their own."""
import importlib
import sys


def application(service):
    del sys.argv[1:]
    return importlib.import_module(service + ".wsgi.api").application
