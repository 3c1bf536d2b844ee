"""The segment command. It imports what it needs when it runs, so that help and mistakes come back at once."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.command import terminal_progress
from GBMCommonLib.imaging.dicom import add_identity_option
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.outputs import check_output_folder
from GBMCommonLib.progress import portion
from GBMLongitudinalLib.compartments.methods import METHODS, MODELS, check_request

if TYPE_CHECKING:
    from GBMLongitudinalLib.compartments.result import Segmentation


def add_commands(commands: argparse._SubParsersAction) -> None:
    segment = commands.add_parser(
        "segment",
        help="label one visit's tumor compartments, with no clicks",
        description="Each scan is a NIfTI, NRRD or MetaImage file or a DICOM folder. Only the T1c is required.",
    )
    for key, title in SEQUENCES.items():
        segment.add_argument(f"--{key}", type=Path, metavar="SCAN", help=f"the {title}" + "; required" * (key == "t1c"))
    segment.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    segment.add_argument("--method", choices=METHODS, default="network", help="default: %(default)s")
    segment.add_argument("--brain-mask", type=Path, metavar="FILE", help="use this mask instead of extracting one")
    segment.add_argument("--models", type=Path, default=MODELS, metavar="DIR", help="use retrained models")
    add_identity_option(segment)
    segment.set_defaults(run=_segment)


def _segment(arguments: argparse.Namespace) -> None:
    paths = {key: getattr(arguments, key) for key in SEQUENCES if getattr(arguments, key)}
    check_request(arguments.method, paths)
    check_output_folder(arguments.out)

    from concurrent.futures import ThreadPoolExecutor

    from GBMCommonLib.imaging.dicom.same_patient import check_same_patient
    from GBMCommonLib.imaging.files import read_scan, read_volume
    from GBMLongitudinalLib.compartments.export import PICTURE, write_results
    from GBMLongitudinalLib.compartments.pipeline import segment_visit

    terminal_progress(0, "Reading the scans")
    check_same_patient(paths.values())
    with ThreadPoolExecutor(2) as readers:
        scans = dict(zip(paths, readers.map(read_scan, paths.values()), strict=True))
    mask = None
    if arguments.brain_mask:
        mask, paths["brain_mask"] = read_volume(arguments.brain_mask), arguments.brain_mask
    sources = {key: str(path) for key, path in paths.items()}
    result = segment_visit(
        scans, arguments.method, mask, portion(terminal_progress, 0.1, 0.85), arguments.models, sources
    )
    terminal_progress(0.85, "Writing the results")
    write_results(arguments.out, result, paths.values(), source=arguments.t1c, identified=arguments.dicom_identified)
    terminal_progress(1, "")
    _announce(result)
    print(f"The results are in {arguments.out}; look at {PICTURE} first.")


def _announce(result: "Segmentation") -> None:
    from GBMCommonLib.imaging.compartments import Compartment
    from GBMLongitudinalLib.compartments.ranges import COVERAGE

    for note in result.notes:
        print(f"Note: {note}", file=sys.stderr)
    print(f"Sequences used: {', '.join(SEQUENCES[key] for key in result.sequences)}")
    for compartment in Compartment:
        name = compartment.name.lower()
        bounds = result.ranges_ml.get(name)
        spread = f"  ({COVERAGE:.0%} range {bounds[0]:.2f} to {bounds[1]:.2f})" if bounds else ""
        print(f"{compartment.title:<20}{result.volumes_ml[name]:8.2f} mL{spread}")
