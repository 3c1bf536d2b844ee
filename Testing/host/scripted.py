"""What `slicer.ScriptedLoadableModule`, `slicer.i18n` and `SampleData` offer on the desktop, as far as we use it."""

import importlib
import unittest
from pathlib import Path

import slicer

from host.pythonqt import qt


def translate(context, text):
    return qt.QCoreApplication.translate(context, text)


def tr(text):
    return translate("", text)


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__
        slicer.selfTests[self.moduleName] = self.runTest

    def resourcePath(self, filename):
        return str(Path(self.parent.path).parent / "Resources" / filename)

    def runTest(self):
        getattr(importlib.import_module(self.__module__), f"{self.moduleName}Test")().runTest()


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        super().__init__()
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent, self.layout = parent, parent.layout()

    def resourcePath(self, filename):
        return str(Path(slicer.util.modulePath(self.moduleName)).parent / "Resources" / filename)

    def setup(self):
        pass

    def cleanup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        super().__init__()
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node.SetName(self.moduleName)
            slicer.mrmlScene.AddNode(node)
        if node.GetAttribute("ModuleName") != self.moduleName:
            node.SetAttribute("ModuleName", self.moduleName)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        slicer.util.delayDisplay(message, 100)

    def runTest(self):
        for name in dir(self):
            if "test" in name and callable(getattr(self, name)):
                self.setUp()
                getattr(self, name)()
                self.tearDown()


class SampleDataSource:
    def __init__(self, sampleName, uris, fileNames, customDownloader, thumbnailFileName=None):
        assert isinstance(uris, str), "Slicer fails on a source without an address"
        assert thumbnailFileName is None or Path(thumbnailFileName).is_file()
        self.sampleName, self.customDownloader = sampleName, customDownloader


class SampleDataLogic:
    @staticmethod
    def registerCustomSampleDataSource(category, **source):
        slicer.modules.sampleDataSources.setdefault(category, []).append(SampleDataSource(**source))
