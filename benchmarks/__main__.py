"""Run the named areas, or all. Each has its own process, so that none warms or slows another."""

import argparse
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import HEADER, Bench

AREAS = sorted(
    file.stem
    for file in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef run(" in file.read_text("utf-8")
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}")
areas = parser.parse_args().areas or AREAS
if unknown := set(areas) - set(AREAS):
    parser.error(f"no such area: {', '.join(unknown)}")
if len(areas) > 1:
    sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", area]) for area in areas))
module = import_module(f"benchmarks.{areas[0]}")
print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n\n{HEADER}", flush=True)
with tempfile.TemporaryDirectory() as scratch:
    module.run(Bench(Path(scratch)))
