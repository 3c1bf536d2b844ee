"""Stand-ins for the widgets of Slicer and CTK, with a part of the members that their headers give to Python."""

import weakref
from collections import deque

import slicer

from host.pythonqt import QtCore, QtWidgets, native, qt, wrapper_class

answers = deque()
"""What the user will say to the next dialogs: True or False to a question, a path or "" to a file dialog."""
questions = []
"""The text of each dialog so far."""


def _answer(question):
    questions.append(question)
    assert answers, f"a dialog opened that the test did not expect: {question}"
    return answers.popleft()


def _stored(name, on_change=None):
    def write(self, value):
        setattr(self, f"_{name}", value)
        if on_change:
            on_change(self)

    return property(lambda self: getattr(self, f"_{name}"), write)


class ctkMessageBox(qt.QMessageBox):
    def exec_(self):
        return qt.QMessageBox.Ok if _answer(self.text) else qt.QMessageBox.Cancel


class QFileDialog:
    @staticmethod
    def getExistingDirectory(_parent, caption, _folder=""):
        return str(_answer(caption))

    @staticmethod
    def getSaveFileName(_parent, caption, _path="", _filter=""):
        return str(_answer(caption))

    getOpenFileName = getSaveFileName


class ctkCollapsibleButton(qt.QWidget):
    _signals = ("contentsCollapsed(bool)",)

    def __init__(self, *parent):
        super().__init__(*parent)
        self._collapsed, self._header = False, QtWidgets.QLabel(self._native)
        self._header.setStyleSheet("background: #dcdcdc; font-weight: bold; padding: 3px")
        self._header.setGeometry(0, 0, 2000, 24)
        self._native.setContentsMargins(0, 24, 0, 0)
        self.text = ""

    def _redraw(self):
        self._header.setText(f"{'▸' if self._collapsed else '▾'} {self._text}")
        self._native.setMaximumHeight(24 if self._collapsed else 16777215)
        self._native.setMinimumHeight(24 if self._collapsed else 0)

    def _fold(self):
        self._redraw()
        self._emit("contentsCollapsed(bool)", self._collapsed)

    text = _stored("text", _redraw)
    collapsed = _stored("collapsed", _fold)


class qMRMLWidget(qt.QWidget):
    _signals = ("mrmlSceneChanged(vtkMRMLScene*)",)
    _scene = None

    def mrmlScene(self):
        return self._scene

    def setMRMLScene(self, scene):
        self._scene = scene
        self._emit("mrmlSceneChanged(vtkMRMLScene*)", scene)


class qMRMLSortFilterProxyModel(wrapper_class(QtCore.QObject)):
    _hiddenNodeIDs = ()
    hiddenNodeIDs = _stored("hiddenNodeIDs", lambda self: self._box._refill())


class qMRMLNodeComboBox(qt.QWidget):
    """Like the real one, it follows the scene by itself, and moves to another node when its own goes."""

    _signals = ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)")

    def __init__(self, *parent):
        super().__init__(*parent)
        self._scene, self._current, self._nodes = None, None, []
        self._nodeTypes, self._showChildNodeTypes, self._noneDisplay = [], True, "None"
        self._noneEnabled, self._addEnabled, self._removeEnabled, self._renameEnabled = False, True, True, False
        self._filter = qMRMLSortFilterProxyModel()
        self._filter._box = self
        self._combo = QtWidgets.QComboBox()
        self._combo.activated.connect(lambda index: self._activate(self._nodes[index]))
        layout = QtWidgets.QHBoxLayout(self._native)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._combo)
        self.enabled = False

    def setMRMLScene(self, scene):
        self._scene, self.enabled = scene, True
        # The scene outlives a panel that has been cleaned up.
        box = weakref.ref(self)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            scene.AddObserver(event, lambda *_: box() and box()._refill())
        self._refill()

    def sortFilterProxyModel(self):
        return self._filter

    def nodeCount(self):
        return len(self._nodes) - self._noneEnabled

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node, previous = node if node in self._nodes else None, self._current
        self._current = node
        self._combo.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)
        if node is not previous:
            self._emit("currentNodeChanged(vtkMRMLNode*)", node)

    def _activate(self, node):
        """The user picks a node from the list."""
        assert node in self._nodes, "the list does not offer that node"
        self.setCurrentNode(node)
        self._emit("nodeActivated(vtkMRMLNode*)", node)

    def _accepts(self, node):
        listed = node.GetClassName() in self._nodeTypes
        kind = listed or (self._showChildNodeTypes and any(map(node.IsA, self._nodeTypes)))
        return kind and not node.GetHideFromEditors() and node.GetID() not in self._filter.hiddenNodeIDs

    def _refill(self):
        if self._scene is None or self._scene.IsBatchProcessing():
            return
        found = [node for kind in self._nodeTypes for node in slicer.util.getNodesByClass(kind, self._scene)]
        self._nodes = [None] * self._noneEnabled + list(filter(self._accepts, found))
        self._combo.clear()
        self._combo.addItems([node.GetName() if node else self._noneDisplay for node in self._nodes])
        self.setCurrentNode(self._current if self._current in self._nodes else (self._nodes or [None])[-1])

    currentNodeID = property(lambda self: self._current.GetID() if self._current else "")
    nodeTypes = _stored("nodeTypes", _refill)
    showChildNodeTypes = _stored("showChildNodeTypes", _refill)
    noneEnabled = _stored("noneEnabled", _refill)
    noneDisplay = _stored("noneDisplay", _refill)
    addEnabled = _stored("addEnabled")
    removeEnabled = _stored("removeEnabled")
    renameEnabled = _stored("renameEnabled")


class qMRMLSegmentEditorWidget(qt.QWidget):
    """Keeps its choices in the real parameter node, where Segment Editor's effects read them."""

    def __init__(self):
        super().__init__()
        self._history = slicer.vtkSegmentationHistory()

    @staticmethod
    def mrmlSegmentEditorNode():
        node = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("SegmentEditor")
            slicer.mrmlScene.AddNode(node)
        return node

    def segmentationNode(self):
        return self.mrmlSegmentEditorNode().GetSegmentationNode()

    def setSegmentationNode(self, node):
        if node is not self.segmentationNode():
            self.mrmlSegmentEditorNode().SetAndObserveSegmentationNode(node)
            self._history.SetSegmentation(node.GetSegmentation())
            self.setSourceVolumeNode(node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole()))

    def setSourceVolumeNode(self, node):
        assert self.segmentationNode(), "the segmentation must be set first"
        is_new = node is not self.mrmlSegmentEditorNode().GetSourceVolumeNode()
        self.mrmlSegmentEditorNode().SetAndObserveSourceVolumeNode(node)
        if node and is_new:
            self._show_in_views(node.GetID())

    def _show_in_views(self, volume_id):
        """In each view that the segmentation is allowed in, whether or not it is visible."""
        self.segmentationNode().CreateDefaultDisplayNodes()
        for logic in slicer.app.layoutManager().mrmlSliceLogics():
            composite = logic.GetSliceCompositeNode()
            is_shown = volume_id in (composite.GetBackgroundVolumeID(), composite.GetForegroundVolumeID())
            is_allowed = self.segmentationNode().GetDisplayNode().IsDisplayableInView(logic.GetSliceNode().GetID())
            if is_allowed and not is_shown:
                composite.SetBackgroundVolumeID(volume_id)
                composite.SetForegroundVolumeID(None)

    def saveStateForUndo(self):
        self._history.SaveState()

    def undo(self):
        if self._history.IsRestorePreviousStateAvailable():
            self._history.RestorePreviousState()

    undoEnabled = property(fset=lambda self, enabled: enabled and self._history.RemoveAllStates())

    def setCurrentSegmentID(self, segment_id):
        self.mrmlSegmentEditorNode().SetSelectedSegmentID(segment_id)


def choose(box, text_or_node):
    """Pick an entry of a combo box or a node selector, as a user would."""
    assert box.enabled, "the list is disabled"
    if isinstance(box, qMRMLNodeComboBox):
        box._activate(text_or_node)
        return
    index = box.findText(text_or_node)
    assert index >= 0, f"the list does not offer {text_or_node}"
    box.currentIndex = index
    native(box).activated.emit(index)
