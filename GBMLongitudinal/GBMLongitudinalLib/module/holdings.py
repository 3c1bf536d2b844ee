"""The nodes that a record has made, which sit in one folder of the subject hierarchy and leave the scene with it."""

import uuid
from collections.abc import Callable
from typing import Self

import slicer

from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.records import Record
from GBMCommonLib.scene.steps import Steps, finish

_HELD_ROLE, _HELD_ATTRIBUTE = "Held", "GBMVolumetry.Held"
_FOLDER_UID = "GBMLongitudinal"


def hierarchy() -> Node:
    return slicer.mrmlScene.GetSubjectHierarchyNode()


def isHeld(node: Node) -> bool:
    """Whether the node is one of ours, and not the user's own."""
    return bool(node.GetAttribute(_HELD_ATTRIBUTE))


def removeNode(node: Node) -> None:
    """Remove a node with its display nodes and storage node."""
    helpers = [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
    if node.IsA("vtkMRMLDisplayableNode"):
        helpers += [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
    for each in (node, *helpers):
        if each and each.GetScene():
            slicer.mrmlScene.RemoveNode(each)


class Holder(Record):
    """Value: Folder, by which its folder is found again, since items are renumbered when a scene is reopened."""

    @classmethod
    def createInFolder(cls, name: str, parent: "Holder | None" = None) -> Self:
        holder, uid = cls.create(), uuid.uuid4().hex
        holder.store("Folder", uid)
        item = hierarchy().CreateFolderItem(parent.folder if parent else hierarchy().GetSceneItemID(), name)
        hierarchy().SetItemUID(item, _FOLDER_UID, uid)
        hierarchy().SetItemExpanded(item, False)
        return holder

    @property
    def folder(self) -> int:
        return hierarchy().GetItemByUID(_FOLDER_UID, self.value("Folder")) or hierarchy().GetSceneItemID()

    @property
    def heldNodes(self) -> list[Node]:
        count = self.node.GetNumberOfNodeReferences(_HELD_ROLE)
        return [node for index in range(count) if (node := self.node.GetNthNodeReference(_HELD_ROLE, index))]

    def hold(self, role: str, node: Node) -> Node:
        """Take a new node under a role, in place of the one that had it."""
        self.release(role)
        node.SetAttribute(_HELD_ATTRIBUTE, "true")
        self.refer(role, node)
        self.node.AddNodeReferenceID(_HELD_ROLE, node.GetID())
        if item := hierarchy().GetItemByDataNode(node):
            hierarchy().SetItemParent(item, self.folder)
        return node

    def held(self, role: str, make: Callable[[], Node]) -> Node:
        """The node of a role, which is made if it is not there or the user has deleted it."""
        return self.reference(role) or self.hold(role, make())

    def release(self, role: str) -> None:
        """Remove the node of a role if it is ours. The user's own node stays in the scene."""
        node = self.reference(role)
        self.refer(role, None)
        if node and node in self.heldNodes:
            removeNode(node)

    def remove(self) -> None:
        finish(self.removing())

    def removing(self) -> Steps:
        for node in self.heldNodes:
            removeNode(node)
            yield
        folder = self.folder
        if folder != hierarchy().GetSceneItemID():
            # Whatever the user has put in the folder moves up.
            hierarchy().RemoveItem(folder, False, False)
        removeNode(self.node)
