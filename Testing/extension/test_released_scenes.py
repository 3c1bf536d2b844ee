"""Scene records exactly as release 0.1.0 stored them. Never update these values: users' scenes hold them."""

import json
from pathlib import Path

import numpy as np
import pytest
import slicer

from ensemble_module.reader import Reader, add_points
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.scene.segments import add_segmentation_node, write_segment
from GBMCommonLib.scene.volumes import add_node, add_volume_node, write_volume_node
from GBMLongitudinalLib.module.logic import GBMLongitudinalLogic
from longitudinal_module.clinician import cube_node, paint

GRID = Grid.axial((20, 20, 20), 1.0, (25, -23, 9))
SCAN = Volume(np.arange(8000, dtype=np.float32).reshape(GRID.shape), GRID)
CUBE_DIGEST = "ae119b5b02c3aaf05483f254e2967cee4a132259c6a8c85b95e0eab455431353"
CUBE_CORNERS = [at for z in (14, 23) for y in (-18, -9) for x in (30, 39) for at in (x, y, z)]


def add_record(kind, references, **values):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", kind)
    node.SetAttribute("GBMVolumetry.Kind", kind)
    return fill(node, references, **values)


def fill(node, references, **values):
    for name, value in {"FormatVersion": 1, **values}.items():
        node.SetParameter(name, json.dumps(value))
    for role, other in references.items():
        node.SetNodeReferenceID(role, other.GetID())
    return node


def test_a_seeded_result_keeps_its_threshold_and_its_edits(desktop):
    confidence, segment = np.zeros(GRID.shape, np.float32), np.zeros(GRID.shape, np.uint8)
    confidence[5:15, 5:15, 5:15], confidence[7:13, 7:13, 7:13] = 0.4, 0.9
    segment[5:15, 5:15, 5:15] = segment[1:3, 1:3, 1:3] = 1
    edit_record, edits = add_node("vtkMRMLLabelMapVolumeNode", "edit record"), segment.copy()
    edits[1:3, 1:3, 1:3] = 3
    write_volume_node(edit_record, Volume(edits, GRID))
    scan, tumor = add_volume_node(SCAN, "scan"), add_segmentation_node("tumor")
    write_segment(tumor, tumor.GetSegmentation().AddEmptySegment("S1", "Enhancing tumor"), Volume(segment, GRID), GRID)
    references = {
        "Scan": scan,
        "Seeds": add_points([("tumor-1", (35, -14, 17))]),
        "Segmentation": tumor,
        "Edits": edit_record,
        "Map.confidence": add_volume_node(Volume(confidence, GRID), "map"),
    }
    inputs = {"method": "network", "scan": [20, 20, 20, 1, 1, 1, 31996000], "labels": ["tumor-1"]}
    result = {"inputs": inputs | {"voxels": [[8, 9, 10]]}, "maps": ["confidence"], "members": ["network"]}
    result |= {"threshold": 0.5, "seconds": 1.3, "warnings": ["Check the scalp."], "models": {"network.onnx": "4abc"}}
    values = {"Method": "network", "Threshold": 0.3, "SegmentID": "S1", "Result": result}
    add_record("GBMEnsemble.Case", references, ScanBounds=[-44.5, -24.5, 3.5, 23.5, 8.5, 28.5], **values)

    reader = Reader(desktop)
    reader.choose(reader.panel.scan.selector, scan)
    assert (reader.total, reader.panel.result.threshold.value) == ("1.01 mL enhancing", 30)
    assert reader.case.outline.warnings == ("Check the scalp.",)
    reader.panel.result.threshold.value = 50
    assert reader.panel.logic.measure(tumor) == pytest.approx(0.216 + 0.008)


def test_a_patient_needs_no_measuring_until_an_outline_is_edited(desktop):
    stored = json.loads((Path(__file__).parents[1] / "followup/patient-format-1.json").read_bytes())
    del stored["patient"]["visits"][1:]
    scan, outline, fingerprint = add_volume_node(SCAN, "T1c"), cube_node(), [CUBE_DIGEST, CUBE_CORNERS]
    raters = {"A": {"role": "Rater.0", "measured": fingerprint, "automatic": False, "original": fingerprint}}
    references = {"Scan.t1c": scan, "Rater.0": outline}
    visit = add_record("GBMLongitudinal.Visit", references, Folder="v", Label="pre", Title="P1 pre", Raters=raters)
    values = {"Folder": "c", "Names": ["P1"], "Inputs": [], "Visit": "pre", "Rater": "A", "Patient.0": stored}
    logic = GBMLongitudinalLogic()
    fill(logic.getParameterNode(), {"Case": add_record("GBMLongitudinal.Case", {"Visit.0": visit}, **values)})

    assert logic.update().patient.visit("pre").volume_ml("A", "cet") == 0.257
    paint(outline, scan, np.s_[1:3, 1:3, 1:3], erase=True)
    assert logic.update().patient.visit("pre").volume_ml("A", "cet") == pytest.approx(0.992)
