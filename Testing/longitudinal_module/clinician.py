"""A user of the GBMLongitudinal panel, and the small patients that the tests share."""

import csv

import numpy as np
import slicer

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.scene.geometry import array_of
from GBMCommonLib.scene.segments import add_segmentation_node, write_segment
from host.pythonqt import QtCore, QtTest, native

SITE = (30.0, -18.0, 14.0)
RADII_MM = {"week-0": 14, "week-10": 9, "week-100": 18}
SHIFTS_MM = {"week-0": (0, 0, 0), "week-10": (4, -3, 6), "week-100": (-6, 5, 3)}
"""How far the head lies from where it lay at first, in LPS."""


FAR_BLOCK = np.s_[15:21, 60:68, 20:28]
FAR_BLOCK_ML = 6 * 8 * 8 * 12 / 1000


def head_at(label, sequences=("t1c",)):
    """Scans and true labels."""
    scans, labels = synthetic_head([Tumor(SITE, RADII_MM[label], 20, 6)], sequences, (3, 2, 2), seed=RADII_MM[label])
    affine = labels.grid.affine.copy()
    affine[:3, 3] += SHIFTS_MM[label]
    grid = Grid(labels.grid.shape, affine)
    return {key: Volume(scan.array.astype(np.int16), grid) for key, scan in scans.items()}, Volume(labels.array, grid)


def write_patient(folder, *, with_scans):
    """Ann outlines the truth. Bob leaves out the lower slices, and misses week-10."""
    for label in RADII_MM:
        (folder / label).mkdir(parents=True)
        scans, truth = head_at(label)
        if with_scans:
            write_volume(scans["t1c"], folder / label, "t1c")
        else:
            truth = Volume(
                truth.array, truth.grid.regridded(-np.divide(SHIFTS_MM[label][::-1], (3, 2, 2)), 1, truth.grid.shape)
            )
        write_volume(truth, folder / label, "labels-Ann")
        if label != "week-10":
            upper = np.arange(len(truth.array))[:, None, None] >= 29
            write_volume(truth.with_array(truth.array * upper), folder / label, "labels-Bob")
    return folder


class Clinician:
    def __init__(self, desktop):
        self.desktop, self.panel = desktop, desktop.open_module("GBMLongitudinal")

    @property
    def status(self):
        return self.panel.status.line.text

    @property
    def result(self):
        """The open patient's nodes, from a logic of its own as in the console."""
        return type(self.panel.logic)().update()

    @property
    def cells(self):
        """The table's texts by time point and rater."""
        table = self.panel.course.table
        return {
            (self._visit_at(row), table.horizontalHeaderItem(column).text()): table.item(row, column).text()
            for row, column in np.ndindex(table.rowCount, table.columnCount)
        }

    def volume_ml(self, label, rater):
        return float(self.cells[label, rater].split()[0])

    def wait(self):
        longest_s = self.desktop.wait_until(lambda: self.panel.isSettled)
        self.desktop.settle()
        return longest_s

    def click(self, button, *answers):
        self.desktop.answers.extend(answers)
        self.desktop.click(button)
        return self.wait()

    def choose(self, choice, entry):
        self.desktop.settle()
        self.desktop.choose(getattr(choice, "box", choice), entry)
        self.wait()

    def unfold(self, section):
        section.box.collapsed = False
        self.desktop.settle()
        return section

    def pick(self, label, rater):
        """Click a cell of the table."""
        table = self.panel.course.table
        row, column = divmod(list(self.cells).index((label, rater)), table.columnCount)
        middle = table.visualItemRect(table.item(row, column)).center()
        QtTest.QTest.mouseClick(native(table).viewport(), QtCore.Qt.MouseButton.LeftButton, pos=middle)
        self.desktop.settle()

    def _visit_at(self, row):
        return self.panel.course.table.verticalHeaderItem(row).text().removesuffix(" !")


def paint(node, scan_node, box, *, name=Compartment.ENHANCING.title, erase=False):
    """Change a block of voxels through the logic behind Segment Editor's brushes."""
    editor_node, logic = slicer.vtkMRMLSegmentEditorNode(), slicer.vtkSlicerSegmentEditorLogic()
    slicer.mrmlScene.AddNode(editor_node)
    logic.SetMRMLScene(slicer.mrmlScene)
    logic.SetSegmentEditorNode(editor_node)
    logic.SetSegmentationNode(node)
    logic.SetSourceVolumeNode(scan_node)
    segment_id = node.GetSegmentation().GetSegmentIdBySegmentName(name)
    logic.SetCurrentSegmentID(segment_id)
    assert logic.ResetModifierLabelmapToDefault()
    brush = logic.GetModifierLabelmap()
    array_of(brush)[box] = 1
    brush.Modified()
    mode = logic.ModificationModeRemove if erase else logic.ModificationModeAdd
    logic.ModifySegmentByLabelmap(node, segment_id, brush, mode, False, False)
    logic.SetSegmentEditorNode(None)
    logic.SetMRMLScene(None)
    slicer.mrmlScene.RemoveNode(editor_node)


def cube_node(name="mine", side=10, spacing_mm=1.0, segment=Compartment.ENHANCING.title):
    """A segmentation from elsewhere, on a small grid of its own."""
    node, grid = add_segmentation_node(name), Grid.axial((side,) * 3, spacing_mm, SITE)
    write_segment(node, node.GetSegmentation().AddEmptySegment("", segment), Volume(np.ones(grid.shape), grid), grid)
    return node


def curves(chart):
    """Each series' y values by time point, by its name."""
    series = [chart.GetNthPlotSeriesNode(index) for index in range(chart.GetNumberOfPlotSeriesNodes())]
    tables = {each.GetName(): each.GetTableNode().GetTable() for each in series}
    return {
        name: {
            table.GetValue(row, 2).ToString(): table.GetValue(row, 1).ToDouble()
            for row in range(table.GetNumberOfRows())
        }
        for name, table in tables.items()
    }


def shown_segmentations(view):
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if node.GetDisplayNode().GetVisibility(view.node.GetID())]


def node_census():
    return sorted(node.GetClassName() for node in slicer.mrmlScene.GetNodes())


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
