"""What the logic classes of both modules have in common."""

from collections.abc import Iterable

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene import packages
from GBMCommonLib.scene.records import Record


class ModuleLogic(ScriptedLoadableModuleLogic):
    def installPackages(self) -> None:
        """Install the Python packages that Slicer lacks. Calling this is the consent that the panel asks for."""
        packages.install(packages.missing_requirements())

    def requirePackages(self, modules: Iterable[str]) -> None:
        """Raise an `InputError` unless these first-use packages can be imported."""
        if missing := packages.missing_requirements(modules):
            message = _("This needs {names}; call {module}Logic().installPackages() once.")
            raise InputError(message.format(names=", ".join(missing), module=self.moduleName))

    def settings(self) -> Record:
        """The module's own state, which is saved with the scene."""
        return Record(self.getParameterNode())
