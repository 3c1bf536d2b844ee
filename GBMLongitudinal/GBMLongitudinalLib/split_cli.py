"""The `split` command, for a 4D file."""

import argparse
import re
from pathlib import Path

from GBMCommonLib.errors import InputError


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("split", help="save each volume of a 4D file as a 3D file")
    parser.add_argument("image", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--names", nargs="+", metavar="NAME", help="one for each volume, as in: flair t1 t1c t2")
    parser.set_defaults(run=_split)


def _split(arguments: argparse.Namespace) -> None:
    from GBMCommonLib.imaging.files import open_image, write_volume
    from GBMCommonLib.imaging.volume import Volume
    from GBMCommonLib.outputs import staged_folder

    image = open_image(arguments.image)
    names = arguments.names or [f"volume-{number}" for number in range(1, image.layers + 1)]
    are_plain = all(re.fullmatch(r"\w[\w .-]*", name) for name in names)
    if not (are_plain and len(names) == len({name.casefold() for name in names}) == image.layers):
        raise InputError(f"{arguments.image} holds {image.layers} volumes; give --names as many different plain names.")
    for name in names:
        if existing := next(arguments.out.glob(f"{name}.n*"), None):
            raise InputError(f"{existing} exists already; choose another folder or other names.")
    with staged_folder(arguments.out, inputs=[arguments.image]) as scratch:
        files = [
            write_volume(Volume(array, image.grid), scratch, name)
            for name, array in zip(names, image.read(), strict=True)
        ]
    print(f"Wrote {', '.join(file.name for file in files)} to {arguments.out}")
