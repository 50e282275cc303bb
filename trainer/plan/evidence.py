"""What a fit knows about its data. It is for the report, and no export's model file holds it."""

from sensorkiln.arrays import Floats
from sensorkiln.plan.record import Record, require


class Sample(Record, frozen=True):
    """Some measured rows with their predictions, in the order of the recording."""

    time_label: str
    times: Floats
    taps: tuple[int, ...]
    """The plan's inputs that were kept, starting with those that the residual follows most."""
    inputs: Floats
    measured: Floats
    predicted: Floats

    def __post_init__(self) -> None:
        n_rows = self.times.size
        fits = self.inputs.shape == (n_rows, len(self.taps)) and self.measured.ndim == 2
        fits = fits and self.measured.shape == self.predicted.shape and len(self.measured) == n_rows
        require(fits, "the sample of rows has the wrong shape")

    @property
    def residuals(self) -> Floats:
        return self.predicted - self.measured


class Dataset(Record, frozen=True):
    name: str
    """A file's name without its folder, or empty for a table in memory."""
    sha256: str
    reading: dict[str, str]
    """The options of `read_table` that were set, as Python spells them."""


class Origin(Record, frozen=True):
    """What is needed to fit a model again."""

    datasets: dict[str, Dataset]
    """By the argument of `fit` that they were given as."""
    options: dict[str, str]
    """The other arguments, as Python spells them."""
    versions: dict[str, str]
