"""The labels that GBMVolumetry writes, with their names, colors and codes."""

from enum import IntEnum


class Compartment(IntEnum):
    """The values of labels.nii.gz."""

    NECROSIS = 1
    EDEMA = 2
    NON_ENHANCING = 3
    ENHANCING = 4
    CAVITY = 5

    @property
    def title(self) -> str:
        return _APPEARANCE[self][0]

    @property
    def color(self) -> tuple[float, float, float]:
        """Red, green and blue from 0 to 1, in the hues of Meier 2016."""
        return _APPEARANCE[self][1]

    @property
    def code(self) -> tuple[str, str, str]:
        """Coding scheme, value and meaning."""
        return _APPEARANCE[self][2]

    @property
    def terminology(self) -> str:
        """The value of a Slicer segment's TerminologyEntry tag."""
        kind = f"{TERMINOLOGY_NAME}~{'^'.join(LESION_CATEGORY)}~{'^'.join(self.code)}~^^"
        return f"{kind}~Anatomic codes - DICOM master list~{'^'.join(BRAIN_REGION)}~^^"


TERMINOLOGY_NAME = "GBMVolumetry"
LESION_CATEGORY = ("SCT", "49755003", "Morphologically Altered Structure")
BRAIN_REGION = ("SCT", "12738006", "Brain")

_APPEARANCE = {
    Compartment.NECROSIS: ("Necrosis", (0.86, 0.24, 0.2), ("SCT", "6574001", "Necrosis")),
    Compartment.EDEMA: ("Edema", (0.2, 0.72, 0.47), ("SCT", "79654002", "Edema")),
    Compartment.NON_ENHANCING: ("Non-enhancing tumor", (0.25, 0.5, 0.95), ("NCIt", "C81175", "Non-Enhancing Lesion")),
    Compartment.ENHANCING: ("Enhancing tumor", (1.0, 0.84, 0.1), ("NCIt", "C113842", "Enhancing Lesion")),
    Compartment.CAVITY: ("Resection cavity", (0.75, 0.5, 0.85), ("99GBMV", "CAVITY", "Resection cavity")),
}

CORE = (Compartment.NECROSIS, Compartment.NON_ENHANCING, Compartment.ENHANCING)
WHOLE_TUMOR = (*CORE, Compartment.EDEMA)
NCE_T2 = (Compartment.EDEMA, Compartment.NON_ENHANCING)
