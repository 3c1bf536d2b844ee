import pytest

from host.pythonqt import QtCore, native

# Those of Slicer's main window, module selector and markups toolbar. Qt triggers neither of two equal shortcuts.
SLICERS_KEYS = {f"Ctrl+{key}" for key in [*"0123456`CFHOSVWX", "Left", "Right", "Shift+A", "Shift+T", "Shift+Space"]}


@pytest.mark.parametrize("module", ["GBMEnsemble", "GBMLongitudinal"])
def test_no_key_of_an_open_panel_is_taken_by_slicer_or_used_twice(desktop, module):
    desktop.open_module(module)
    shortcuts = [child for child in native(desktop.window).findChildren(QtCore.QObject) if child.inherits("QShortcut")]
    keys = [shortcut.key().toString() for shortcut in shortcuts if shortcut.isEnabled()]

    assert keys
    assert len(set(keys)) == len(keys)
    assert not SLICERS_KEYS & set(keys)
