"""A fitted model, as users hold it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import msgspec
import numpy as np
from msgspec.structs import replace

from sensorkiln.arrays import Array, Mask
from sensorkiln.errors import CheckFailed, InputError, unknown
from sensorkiln.plan import model_file
from sensorkiln.plan.budget import Sizing
from sensorkiln.plan.correction import Correction
from sensorkiln.plan.interface import Interface, Signal
from sensorkiln.plan.model_record import ARITHMETICS, ModelRecord, Validation
from sensorkiln.plan.rules import describe_rules
from sensorkiln.reference import stream
from sensorkiln.reference.correction import Assays
from sensorkiln.reference.trim import predict_trimmed
from sensorkiln.workflows.deployment.rounding import Rounding, round_model
from sensorkiln.workflows.deployment.summary import summarise
from sensorkiln.workflows.deployment.trim_files import TrimSource, read_image, trim_of
from sensorkiln.workflows.files import PathLike, check_model_path, write_files

if TYPE_CHECKING:
    from sensorkiln.data.sources import Source


class Model:
    """What `fit`, `load` and `convert` return. It never changes; `configured` makes another."""

    def __init__(self, record: ModelRecord) -> None:
        self.record = record

    def __repr__(self) -> str:
        return "\n".join(summarise(self.record))

    @property
    def inputs(self) -> list[str]:
        """The columns that `predict` reads, in the order of the C's `in[]`."""
        return [signal.name for signal in self.record.interface.inputs]

    @property
    def outputs(self) -> list[str]:
        return [signal.name for signal in self.record.interface.outputs]

    @property
    def validation(self) -> Validation | None:
        return self.record.validation

    @property
    def sizing(self) -> Sizing | None:
        """The budget, the measured costs, whether they fit, and the front that `auto` searched."""
        return self.record.sizing

    @cached_property
    def rounding(self) -> Rounding:
        """The rounded tables. Raises CheckFailed if they are too far from the fitted model."""
        return round_model(self.record)

    def rules(self) -> str:
        """Return a linear or Takagi-Sugeno model in words, in engineering units."""
        return "\n".join(describe_rules(self.record.plan, self.record.interface))

    def configured(
        self,
        *,
        arithmetic: str | None = None,
        max_rounding_error: float | None = None,
        units: Mapping[str, str] | None = None,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        resolutions: Mapping[str, float] | None = None,
        correction: Mapping[str, Any] | None = None,
    ) -> "Model":
        """Return the model with other settings for deployment. None leaves a setting as it is.

        Another `arithmetic` starts from the default rounding limit. An input saturates at the
        ends of its entry in `ranges`, and an output is limited to them. `resolutions` say what a
        count is worth in fixed arithmetic. `correction` adds `NAME_correct` to the C; it may
        set `gain`, `max_age` and `max_bias`, or be empty for the defaults.
        """
        changes: dict[str, Any] = {}
        if arithmetic and arithmetic != self.record.arithmetic:
            if arithmetic not in ARITHMETICS:
                raise unknown("arithmetic", arithmetic, ARITHMETICS)
            changes |= {"arithmetic": arithmetic, "max_rounding_error": None}
        if max_rounding_error is not None:
            changes["max_rounding_error"] = float(max_rounding_error)
        if changes or ranges or resolutions:
            changes["fixed"] = None  # The stored tables were rounded for the old settings.
        interface = _with_signals(
            self.record.interface,
            unit={name: str(unit) for name, unit in (units or {}).items()},
            limits={
                name: (float(low), float(high)) for name, (low, high) in (ranges or {}).items()
            },
            resolution={name: float(step) for name, step in (resolutions or {}).items()},
        )
        if correction is not None:
            interface = replace(interface, correction=_amended(interface.correction, correction))
        return Model(replace(self.record, interface=interface, **changes))

    @overload
    def predict(
        self,
        data: "Source",
        *,
        trim: TrimSource | None = None,
        return_status: Literal[False] = False,
    ) -> Array: ...

    @overload
    def predict(
        self, data: "Source", *, trim: TrimSource | None = None, return_status: Literal[True]
    ) -> tuple[Array, Array]: ...

    def predict(
        self, data: "Source", *, trim: TrimSource | None = None, return_status: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return exactly what the C returns for each row of a DataFrame, an array or a file.

        The shape is (rows,) for one output, else (rows, outputs). A row with a missing input, or
        one in which the model is still warming up, is NaN. In fixed arithmetic, values are counts
        times their resolution. An array's columns are those of the
        array given to `fit`, or else `inputs`. A target among the inputs is given at its own row,
        as it was for `fit`.

        `trim` is one unit's image: a .bin or .hex file, or its bytes. If the C would reject it, the
        outputs are the shared model's, and the status says UNCALIBRATED.
        """
        from sensorkiln.workflows.deployment.recording import read_recording

        recording = read_recording(self, data)
        if trim is None:
            outputs, status = self.run(recording.rows, recording.restarts)
        else:
            terms, first = trim_of(self.record), np.zeros(len(recording.rows), np.int64)
            outputs, status = predict_trimmed(
                terms, self.rounding.tables, recording.rows, [read_image(terms, trim)], first
            )
        outputs = self.rounding.tables.decode(outputs)[recording.steps]
        status = status[recording.steps]
        outputs = outputs[:, 0] if len(self.outputs) == 1 else outputs
        return (outputs, status) if return_status else outputs

    def run(self, rows: Array, restarts: Mask) -> tuple[Array, Array]:
        """Mirror the C call by call: each row is one `in[]`, after a reset if it is a restart."""
        return stream.run(self.record.interface, self.rounding.tables, rows, restarts)

    def replay(self, rows: Array, restarts: Mask, assays: Assays) -> stream.Replay:
        """As `run`, with calls to `NAME_correct` between the steps."""
        return stream.replay(self.record.interface, self.rounding.tables, rows, restarts, assays)

    def save(self, path: PathLike, *, keep_rows: bool = False) -> None:
        """Write the model as JSON. Only another model file is ever overwritten.

        With `keep_rows`, the file also holds what `report` shows of the fit: up to 500 held-out
        rows of the data, the data's hash and the options.
        """
        path = Path(path)
        check_model_path(path)
        write_files(path.parent, {path.name: self.to_json(keep_rows=keep_rows)})

    def to_json(self, *, keep_rows: bool = False) -> str:
        """Return the model file's text. A fixed model's tables go with it, if it has any."""
        record = self.record
        if record.arithmetic == "fixed":
            with suppress(CheckFailed):
                record = replace(record, fixed=self.rounding.tables)
        return model_file.encode(record, keep_rows=keep_rows)


def _with_signals(interface: Interface, **fields: Mapping[str, Any]) -> Interface:
    """Set fields of the signals, each from a mapping by the signal's name."""
    known = [signal.name for signal in interface.inputs + interface.outputs]
    for name in chain(*fields.values()):
        if name not in known:
            raise unknown("signal", name, known)

    def updated(signal: Signal) -> Signal:
        given = {key: by[signal.name] for key, by in fields.items() if signal.name in by}
        return replace(signal, **given)

    inputs, outputs = tuple(map(updated, interface.inputs)), tuple(map(updated, interface.outputs))
    return replace(interface, inputs=inputs, outputs=outputs)


def _amended(earlier: Correction | None, settings: Mapping[str, Any]) -> Correction:
    given = {key: np.asarray(value).item() for key, value in settings.items()}
    try:
        return msgspec.convert(msgspec.to_builtins(earlier or {}) | given, Correction)
    except msgspec.ValidationError as error:
        raise InputError(f"cannot set the correction: {error}") from error


def load(path: PathLike) -> Model:
    """Read a model file. Nothing in it is executed."""
    return Model(model_file.read(Path(path)))


def as_model(source: Model | PathLike) -> Model:
    return source if isinstance(source, Model) else load(source)


def identity_of_fit(model: Model) -> str:
    """Hash what a fit decides, and none of the settings for deployment."""
    record = model.record
    scores = record.validation and replace(record.validation, sample=None)
    decided = record.plan, scores, record.interface.tap_names, model.outputs
    return hashlib.sha256(msgspec.json.encode(decided, enc_hook=np.ndarray.tolist)).hexdigest()
