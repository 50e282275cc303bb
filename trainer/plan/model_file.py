"""The model file: JSON with a format version, a checksum and floats that round-trip."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from sensorkiln.errors import InputError
from sensorkiln.plan.model_record import ModelRecord

FORMAT = "sensorkiln model"
VERSION = 1
MAX_BYTES = 256 << 20


class Envelope(msgspec.Struct):
    """The part of the file that every format version shares."""

    format: str
    version: int
    sha256: str
    model: dict[str, Any]


def encode(record: ModelRecord, *, keep_rows: bool = False) -> str:
    model = msgspec.to_builtins(record, enc_hook=lambda array: array.tolist())
    if not keep_rows:
        # The file ships with firmware: it holds no measured row, and equal fits give equal files.
        del model["origin"]
        if model["validation"]:
            del model["validation"]["sample"]
    text = json.dumps(
        msgspec.to_builtins(Envelope(FORMAT, VERSION, checksum(model), model)),
        indent=1,
        ensure_ascii=False,
    )
    # A list of numbers goes on one line. Strings hold no line break, so none is touched.
    return re.sub(r"\[\n[-+.,e\d\s]+\]", lambda row: "".join(row[0].split()), text) + "\n"


def read(path: Path) -> ModelRecord:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a model file")
    return decode(path.read_bytes(), str(path))


def decode(content: bytes, source: str) -> ModelRecord:
    """Check and read a model file's content. `source` names the file in errors."""
    try:
        document = msgspec.json.decode(content.decode("utf-8-sig"))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'it does not say "format": "{FORMAT}"')
        if (version := document.get("version")) != VERSION:
            raise ValueError(
                f"its format version is {version!r} and this sensorkiln reads {VERSION}; "
                "a newer file needs a newer sensorkiln"
            )
        envelope = msgspec.convert(document, Envelope)
        if checksum(envelope.model) != envelope.sha256:
            raise ValueError("it was damaged or edited, as its checksum does not match")
        return msgspec.convert(envelope.model, ModelRecord, dec_hook=_decode_table)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{source} is not a usable model file: {error}") from error


def looks_like_model(content: bytes) -> bool:
    return re.match(rb'\s*\{\s*"format":\s*"%b"' % FORMAT.encode(), content) is not None


def checksum(model: dict[str, Any]) -> str:
    """Hash the content, not the spelling, so that line ends and indentation do not matter."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def _decode_table(annotation: Any, value: Any) -> Any:
    (element,) = get_args(get_args(annotation)[1])
    return np.asarray(value).astype(element, casting="safe")
