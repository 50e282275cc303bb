"""The command for the production line."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sensorkiln
from sensorkiln.cli.console import say
from sensorkiln.cli.options import ModelPath, Scheduler, option, with_option_groups
from sensorkiln.cli.reading import FileOptions
from sensorkiln.errors import InputError


@with_option_groups
def calibrate(
    model_path: ModelPath,
    lot: Annotated[Path, Argument(metavar="LOT", help="A few measured points of each unit.")],
    unit: Annotated[str, option(metavar="COLUMN", help="The units' serials.")],
    tolerance: Annotated[
        float, option(metavar="ERROR", help="The largest held-out error of a unit that passes.")
    ],
    output: Annotated[
        Path, option("--output", "-o", metavar="DIR", help="The folder for images and units.csv.")
    ],
    file: FileOptions,
    address: Annotated[
        str, Option(metavar="NUMBER", help="Where the .hex puts the image, like 0x0800F800.")
    ] = "0",
    scheduler: Scheduler = None,
) -> None:
    """Fit a trim for each unit of a lot, and write the images of those that pass."""
    try:
        start = int(address, 0)
    except ValueError:
        raise InputError(f"cannot read --address {address!r}; write it like 0x0800F800") from None
    model = sensorkiln.load(model_path)
    with sensorkiln.on_cluster(scheduler):
        result = sensorkiln.calibrate(
            model, file.read(lot), unit=unit, tolerance=tolerance, folder=output, address=start
        )
    say(str(result).split("\n"))
    say([f"Wrote units.csv, report.html and the passing units' images to {output}"])
