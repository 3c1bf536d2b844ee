"""State that lives in the scene, so that it is saved and reopened with it."""

import json
from typing import Any, ClassVar, Self

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene.geometry import Node


class Record:
    """A scripted module node with JSON values and node references. A subclass sets `KIND` and its `FORMAT`."""

    KIND: ClassVar[str]
    FORMAT: ClassVar[int] = 1

    def __init__(self, node: Node) -> None:
        self.node = node
        if self.value("FormatVersion", self.FORMAT) > self.FORMAT:
            raise InputError(_("This scene was saved by a newer GBMVolumetry; update the extension to work on it."))

    @classmethod
    def create(cls) -> Self:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", cls.KIND)
        node.SetAttribute("GBMVolumetry.Kind", cls.KIND)
        return cls(node)

    @classmethod
    def all(cls) -> list[Self]:
        """The scene's records of this kind, oldest first."""
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        return [cls(node) for node in nodes if node.GetAttribute("GBMVolumetry.Kind") == cls.KIND]

    def value(self, name: str, default: Any = None) -> Any:
        text = self.node.GetParameter(name)
        return json.loads(text) if text else default

    def store(self, name: str, value: Any) -> None:
        """Store a value; None removes it."""
        self.node.SetParameter("FormatVersion", str(self.FORMAT))
        self.node.SetParameter(name, "" if value is None else json.dumps(value))

    def reference(self, role: str) -> Node | None:
        return self.node.GetNodeReference(role)

    def refer(self, role: str, node: Node | None) -> None:
        self.node.SetParameter("FormatVersion", str(self.FORMAT))
        self.node.SetNodeReferenceID(role, node.GetID() if node else None)
