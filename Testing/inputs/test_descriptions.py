"""Sequences from descriptions and timing.

`SEEN` are series descriptions of Siemens, GE, Philips and Hitachi or Canon scanners in the NCI Imaging Data Commons
(UPENN-GBM, ReMIND, ICDC-Glioma, Vestibular-Schwannoma and others), with model-labelled answers.
"""

import pytest

from GBMCommonLib.imaging.dicom.headers import Acquisition
from GBMCommonLib.imaging.dicom.weighting import named_contrast, weighting_of

SEEN = {
    "t1 after": (
        "t1 axial stealth-post : Processed_CaPTk | 3D_AX_T1_postcontrast | Ax FSPGR BRAVO+C | T1W_SE GAD | "
        "AX T1 SE C+ | t1_mpr_tra_p2_iso_postGd | T1 FLAIR FS TRANS +C | RAGE FS +C SAG | O-Ax T1-POST GAD | "
        "t1vol+gad cor mpr | POST AX T1  FS FSE | t1_fl3d_tra_gk_v1_gad | T1/T/SE  +C | COR_T1_C"
    ),
    "t1 before": "AX T1 3D PRE | 3D_AX_T1_precontrast | Axial Pre T1 Fl | O-SAG T1 PRE",
    "t1 None": "AX T1 MPRAGE ISOTROPIC | 3D_SAG_T1_MP2RAGE | sT1W_3D_ISO | Ax 3DT1 SPGR S | FSPGR 3D | RAGE TRANS",
    "t2": "Axial T2 tse | 2D_AX_T2_BLADE | T2 SAG SPACE | Ax T2 PROPELLER C+ | O-Ax T2 frFSE S | T2/T/TSE 16/PSAT",
    "flair": "t2_Flair_axial | Ax_T2_tirm_dark-fluid_3mm | T2 AXIAL FLAIR POST | O-Ax Flair irFSE S",
    "None": (
        "t2_ci3d_tra_1.5mm_v2_448_gad | t2_ciss3d_tra | Ax BASG 3D | FIESTA-C | O-Ax T2 DW-EPI S b=1000 | "
        "3-pl T2* FGRE S | ep2d_perf 3cc pre 12bolus | MP RAGE FS +C SUB | Image subtraction F - G | 3 PLANE LOCATOR | "
        "whole_spine/T1-Sag | Ax_T2_fl2d_hemo (T2 star) | AX 2D MERGE | t1_mp2rage_sag_p3_32_INV1"
    ),
}
MADE_UP = {
    "t1 after": "AXT1POST | T1 pre-surgery +C | T1 + CM | T1 mit Kontrastmittel | sub-01_ce-gad_T1w",
    "t1 before": "T1 pre gad | T1 w/o contrast | T1 noGd | T1 ohne KM | AXT1PRE | T1 non-con",
    "t1 None": "T1 post RT | T1 post treatment | T1 pre and post | T1 w/o FS +C | T1 FOV 24 cm | sub-01_T1w",
}


def kind(acquisition):
    weighting = weighting_of(acquisition).value
    return f"t1 {named_contrast(acquisition).value}" if weighting == "t1" else str(weighting)


@pytest.mark.parametrize(("expected", "descriptions"), [*SEEN.items(), *MADE_UP.items()])
def test_a_description_alone_gives_the_sequence(expected, descriptions):
    found = {each: kind(Acquisition(description=each)) for each in descriptions.split(" | ")}
    assert found == dict.fromkeys(found, expected)


@pytest.mark.parametrize(
    ("description", "technique", "times_ms", "image_type", "expected"),
    [
        ("AnatBrain_T1W3D", "GRADIENT", (8.03, 4.6, None), "ORIGINAL PRIMARY T1 NONE MAGNITUDE", "t1"),
        ("AnatBrain_T1W3D", "GRADIENT", (8.03, 4.6, None), "ORIGINAL PRIMARY T1 NONE PHASE", None),
        ("MP2RAGE_T1_Images", "GR IR", (5000, 2.9, None), "DERIVED PRIMARY T1 T1 MAP", None),
        ("stealth", "GR IR", (1760, 3.1, 950), "", "t1"),
        ("nav", "RM", (8.2, 3.2, 450), "", "t1"),
        ("Ax T1 FLAIR", "SE IR", (2800, 24, 0), "", "t1"),
        ("3D VIEW", "IR", (4800, 300, 1650), "", "flair"),
        ("FLAIR", "IR", (11000, 125, 0), "", "flair"),
        ("t2_spc", "SE", (1400, 150, None), "", "t2"),
        ("T2 3D gad", "GR", (6, 2.7, None), "", None),
        ("t2_tirm", "SE IR", (5000, 70, 220), "", None),
    ],
)
def test_timing_and_image_type_settle_what_the_name_does_not(description, technique, times_ms, image_type, expected):
    acquisition = Acquisition(1, description, "MR", tuple(image_type.split()), tuple(technique.split()), *times_ms)
    assert weighting_of(acquisition).value == expected
