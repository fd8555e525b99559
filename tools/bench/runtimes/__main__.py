"""`python -m runtimes MODULE.FUNCTION FOLDER [ARGUMENT...]` takes one step of a conversion."""

import sys
from importlib import import_module
from pathlib import Path

step, folder, *arguments = sys.argv[1:]
module, function = step.split(".")
getattr(import_module(f"runtimes.{module}"), function)(Path(folder), *arguments)
