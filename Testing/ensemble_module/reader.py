"""A user of the GBMEnsemble panel, and the scene operations that tests share."""

import numpy as np
import slicer
import vtk

from GBMCommonLib.imaging.phantom import Tumor
from GBMCommonLib.scene.geometry import array_of, swap_ras_lps

TUMOR = Tumor(center_lps_mm=(30, -18, 14), radius_mm=15, rim_mm=7)
SECOND_TUMOR = Tumor(center_lps_mm=(-28, 35, -10), radius_mm=9, rim_mm=9)


class Reader:
    """Points are in LPS millimeters."""

    RIM = np.add(TUMOR.center_lps_mm, (-11.5, 0, 0))
    FAR_RIM = np.add(TUMOR.center_lps_mm, (11.5, 0, 0))
    SECOND_LESION = np.array(SECOND_TUMOR.center_lps_mm, float)
    HEALTHY = np.array((-25.0, -30, 14))

    def __init__(self, desktop):
        self.desktop, self.panel = desktop, desktop.open_module("GBMEnsemble")
        self.view = desktop.views["Red"]

    @property
    def case(self):
        return self.panel.session.case

    @property
    def status(self):
        return self.panel.status.line.text

    @property
    def total(self):
        return self.panel.result.total.text

    @property
    def volume_ml(self):
        return float(self.total.split()[0])

    def choose(self, box, entry):
        self.desktop.settle()
        self.desktop.choose(box, entry)
        self.desktop.settle()

    def seed(self, kind, point):
        """Take a tool, scroll to a point and click on it in the axial view."""
        if not self.panel.seeds.toolButtons[kind].checked:
            self.desktop.click(self.panel.seeds.toolButtons[kind])
        self.view.scroll_to(swap_ras_lps(point))
        self.view.click(swap_ras_lps(point))
        self.desktop.settle()

    def wait(self):
        return self.desktop.wait_until(lambda: self.panel.isSettled)

    def segment_array(self, segment_id=None):
        """A segment on the scan's voxels, as Slicer's own export gives it."""
        return exported(self.case.segment.node, segment_id or self.case.segment.id, self.case.scanNode)

    def is_outlined(self, point):
        return bool(self.segment_array()[tuple(self.case.scan.grid.nearest_voxels(point))])

    def paint(self, point, *, erase=False, segment_id=None):
        """Change a cube of 27 voxels through the logic behind Segment Editor's brushes."""
        editor_node, logic = slicer.vtkMRMLSegmentEditorNode(), slicer.vtkSlicerSegmentEditorLogic()
        slicer.mrmlScene.AddNode(editor_node)
        editor_node.SetOverwriteMode(editor_node.OverwriteNone)
        logic.SetMRMLScene(slicer.mrmlScene)
        logic.SetSegmentEditorNode(editor_node)
        logic.SetSegmentationNode(self.case.segment.node)
        logic.SetSourceVolumeNode(self.case.scanNode)
        logic.SetCurrentSegmentID(segment_id or self.case.segment.id)
        assert logic.ResetModifierLabelmapToDefault()
        brush = logic.GetModifierLabelmap()
        array_of(brush)[tuple(slice(at - 1, at + 2) for at in self.case.scan.grid.nearest_voxels(point))] = 1
        brush.Modified()
        mode = logic.ModificationModeRemove if erase else logic.ModificationModeAdd
        logic.ModifySegmentByLabelmap(
            self.case.segment.node, segment_id or self.case.segment.id, brush, mode, False, False
        )
        logic.SetSegmentEditorNode(None)
        logic.SetMRMLScene(None)
        self.desktop.settle()


def exported(segmentation_node, segment_id, scan_node):
    return slicer.util.arrayFromSegmentBinaryLabelmap(segmentation_node, segment_id, scan_node) != 0


def add_points(points, name="seeds"):
    """A point list from (label, LPS position) pairs."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
    for label, position in points:
        node.AddControlPoint(swap_ras_lps(position), label)
    return node


def add_transform(*, shift=(0, 0, 0), degrees=0, scale=1):
    transform = vtk.vtkTransform()
    transform.Translate(shift)
    transform.RotateWXYZ(degrees, 0.2, 0.1, 1)
    transform.Scale(scale, scale, scale)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetMatrixTransformToParent(transform.GetMatrix())
    return node


def add_slice_warp(stretch):
    """A grid transform that stretches along S, like the one that Slicer adds for unevenly spaced slices."""
    field = vtk.vtkImageData()
    field.SetDimensions(2, 2, 3)
    field.SetOrigin(-200, -200, -200)
    field.SetSpacing(400, 400, 200)
    field.AllocateScalars(vtk.VTK_DOUBLE, 3)
    field.GetPointData().GetScalars().Fill(0)
    for i, j in np.ndindex(2, 2):
        field.SetScalarComponentFromDouble(i, j, 2, 2, 200 * (stretch - 1))
    warp = slicer.vtkOrientedGridTransform()
    warp.SetDisplacementGridData(field)
    warp.SetInterpolationModeToCubic()  # As in any grid transform that Slicer reads from a file.
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    node.SetAndObserveTransformToParent(warp)
    return node


def to_world(transform_node, point):
    transform = vtk.vtkGeneralTransform()
    transform_node.GetTransformToWorld(transform)
    return swap_ras_lps(transform.TransformPoint(swap_ras_lps(point)))
