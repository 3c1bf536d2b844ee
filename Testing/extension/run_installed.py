"""Run in a fresh process: register the modules of an installed extension, and segment the demo in the panel.

Arguments: the folder of installed modules, and a folder for the export.
"""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import host
from host import failures

modules, out = map(Path, sys.argv[1:])
desktop = host.start()
with failures.forbidden():
    before = set(sys.modules)
    desktop.register(*sorted(modules.glob("*.py")))
    imported_at_startup = set(sys.modules) - before
    panel = desktop.open_module("GBMEnsemble")
    desktop.click(panel.scan.demoButton)
    desktop.wait_until(lambda: panel.isSettled)
    desktop.answers.append(out)
    desktop.click(panel.result.exportButton)
    desktop.wait_until(lambda: panel.isSettled)
    report = {"total": panel.result.total.text, "imported_at_startup": sorted(imported_at_startup)}
    print(json.dumps({**report, "source": sys.modules["GBMCommonLib"].__file__}))
