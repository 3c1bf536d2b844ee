"""The two voxel volumes of Slicer's Segment Statistics module, which slicer-core lacks, from the same Slicer calls.

Both count voxels after hardening a copy of the node, and multiply by the product of three spacings.
"""

import math
from contextlib import contextmanager

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


def label_map_ml(node, name):
    """The module's Label Map column: on the segment's own voxels."""
    with _in_world(node, name) as labelmap:
        return _count(labelmap) * math.prod(labelmap.GetSpacing()) / 1000


def scalar_volume_ml(node, name, scan_node):
    """Its Scalar Volume column: on the scan's voxels."""
    scan, on_scan = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
    ijk_to_ras, to_scan = vtk.vtkMatrix4x4(), vtk.vtkGeneralTransform()
    scan_node.GetIJKToRASMatrix(ijk_to_ras)
    scan.SetImageToWorldMatrix(ijk_to_ras)
    scan.SetExtent(scan_node.GetImageData().GetExtent())
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, scan_node.GetParentTransformNode(), to_scan)
    resample = slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage
    with _in_world(node, name) as labelmap:
        assert resample(labelmap, scan, on_scan, False, False, to_scan)
    return _count(on_scan) * math.prod(scan_node.GetSpacing()) / 1000


@contextmanager
def _in_world(node, name):
    copy, labelmap = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode"), slicer.vtkOrientedImageData()
    copy.CopyContent(node)
    copy.SetAndObserveTransformNodeID(node.GetTransformNodeID())
    copy.HardenTransform()
    assert copy.GetBinaryLabelmapRepresentation(copy.GetSegmentation().GetSegmentIdBySegmentName(name), labelmap)
    yield labelmap
    slicer.mrmlScene.RemoveNode(copy)


def _count(labelmap):
    scalars = labelmap.GetPointData().GetScalars()
    return np.count_nonzero(vtk_to_numpy(scalars)) if scalars else 0
