"""Volume nodes to and from `Volume`."""

from pathlib import Path

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Grid, Volume, clipped_box
from GBMCommonLib.scene.geometry import (
    Node,
    array_of,
    grid_from_matrix,
    is_warped,
    linear_parent,
    matrix_from_grid,
)
from GBMCommonLib.scene.warps import fitted_grid, warped_voxels


def volume_from_node(node: Node) -> Volume:
    """A copy of the voxels where the user sees them. A scan under a non-linear transform is resampled."""
    grid, image = grid_of_node(node), node.GetImageData()
    if not is_warped(node):
        return Volume(array_of(image).copy(), grid)
    nearest = bool(node.IsA("vtkMRMLLabelMapVolumeNode"))
    return Volume(warped_voxels(image, _ijk_to_ras(node), node.GetParentTransformNode(), grid, nearest=nearest), grid)


def grid_of_node(node: Node) -> Grid:
    """The grid of `volume_from_node(node)`, found without touching the voxels."""
    _check_scalar_volume(node)
    grid = grid_from_matrix(_ijk_to_ras(node), node.GetImageData().GetExtent(), linear_parent(node))
    return fitted_grid(grid, node.GetParentTransformNode()) if is_warped(node) else grid


def write_volume_node(node: Node, volume: Volume) -> None:
    """Replace the node's voxels, so that they lie at the volume's place in the world."""
    array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    with slicer.util.NodeModify(node):
        node.SetIJKToRASMatrix(matrix_from_grid(volume.grid, linear_parent(node)))
        slicer.util.updateVolumeFromArray(node, array)


def add_volume_node(volume: Volume, name: str) -> Node:
    node = add_node("vtkMRMLScalarVolumeNode", name)
    write_volume_node(node, volume)
    node.CreateDefaultDisplayNodes()
    return node


def add_node(class_name: str, name: str) -> Node:
    """A new node whose name no other has."""
    scene = slicer.mrmlScene
    return scene.AddNewNodeByClass(
        class_name, scene.GenerateUniqueName(name) if scene.GetFirstNodeByName(name) else name
    )


def check_in_scene(node: Node) -> None:
    if not slicer.mrmlScene.IsNodePresent(node):
        raise InputError(_("{name} is not in the scene; add it first.").format(name=node.GetName()))


def file_beside(node: Node, scan_node: Node, folder_name: str = "") -> None:
    """In the Data module, list a result in its scan's study, and there in a folder if one is named."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    scan_item = hierarchy.GetItemByDataNode(scan_node)
    parent = hierarchy.GetItemParent(scan_item) if scan_item else hierarchy.GetSceneItemID()
    if folder_name:
        parent = hierarchy.GetItemChildWithName(parent, folder_name) or hierarchy.CreateFolderItem(parent, folder_name)
        hierarchy.SetItemExpanded(parent, False)
    hierarchy.CreateItem(parent, node)


def source_files(*nodes: Node | None) -> list[Path]:
    """The files that the nodes were loaded from, which an export must leave alone."""
    storage_nodes = [node.GetStorageNode() for node in nodes if node]
    stored = [storage.GetFullNameFromFileName() for storage in storage_nodes if storage and storage.GetFileName()]
    return [Path(name) for name in (*stored, *(_dicom_file(node) for node in nodes if node)) if name]


def block_of_node(node: Node, grid: Grid) -> Volume | None:
    """The node's voxels as a block of `grid`, provided that they coincide with its voxels."""
    volume = volume_from_node(node).reoriented(grid)
    block = grid.cropped(grid.box_of(volume.grid))
    fits = volume.grid.matches(block) and grid.contains(block.corners_lps_mm).all()
    return Volume(volume.array, block) if fits else None


def on_grid(labels: Volume, grid: Grid) -> Volume | None:
    """A mask or label map as a block of `grid`, resampled only if it must be; None if it lies outside."""
    corners = grid.to_index(labels.grid.corners_lps_mm)
    reach = np.abs(np.linalg.solve(grid.affine[:3, :3], labels.grid.affine[:3, :3])).sum(axis=1) / 2 - 0.01
    first, last = corners.min(axis=0) - reach, corners.max(axis=0) + reach
    if np.any(np.rint(last) < 0) or np.any(np.rint(first) >= grid.shape):
        return None
    block, turned = grid.cropped(clipped_box(first, last, grid.shape)), labels.reoriented(grid)
    if turned.grid.matches(block):
        return Volume(turned.array, block)
    from GBMCommonLib.imaging.resampling import resample

    return resample(labels, block, nearest=True)


def _dicom_file(node: Node) -> str:
    """One file of a series that the DICOM module has loaded, which gives its volumes no storage node."""
    uids, database = (node.GetAttribute("DICOM.instanceUIDs") or "").split(), getattr(slicer, "dicomDatabase", None)
    return database.fileForInstance(uids[0]) if uids and database is not None and database.isOpen else ""


def _check_scalar_volume(node: Node) -> None:
    if not isinstance(node, slicer.vtkMRMLVolumeNode):
        raise InputError(_("No scan was given; choose a volume."))
    image = node.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None or image.GetNumberOfPoints() == 0:
        raise InputError(_("{name} holds no image; choose a loaded scan.").format(name=node.GetName()))
    if image.GetNumberOfScalarComponents() != 1:
        message = _("{name} has several values in each voxel; choose a single grayscale scan.")
        raise InputError(message.format(name=node.GetName()))


def _ijk_to_ras(node: Node) -> vtk.vtkMatrix4x4:
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return matrix
