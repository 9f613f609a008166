"""Check what a user wrote against the study's sections, and name the first mistake in plain words."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from lacsh.errors import InputError, unknown
from lacsh.model.spec import Anchor, Priors
from lacsh.sources.choices import FileOptions
from lacsh.sources.files import SUFFIXES, check_file, decoded
from lacsh.study import spec

MAX_STUDY_MEGABYTES = 10
SECTIONS: dict[object, Any] = {
    "years": spec.Years,
    "files": FileOptions,
    "variables": spec.Variable,
    "units": spec.Units,
    "corrections": spec.Correction,
    "model": spec.ModelOptions,
    "sampler": spec.SamplerOptions,
    "report": spec.ReportOptions,
    "anchor": Anchor,
    "priors": Priors,
}
_VALIDATOR = TypeAdapter(spec.Spec)


def read_spec(path: Path) -> spec.Spec:
    check_file(path, MAX_STUDY_MEGABYTES)
    text = "\n".join(decoded(path.read_bytes(), path.name)[0].replace("\xa0", " ").splitlines())
    try:
        return validated(tomllib.loads(text))
    except RecursionError:
        raise InputError(f"{path.name} is not a study file: its brackets are nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        hint = " `lacsh init` writes one for a data file." if path.suffix.casefold() in SUFFIXES else ""
        raise InputError(f"{path.name} is not a study file in valid TOML: {error}.{hint}") from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def validated(settings: dict[str, Any]) -> spec.Spec:
    try:
        return _VALIDATOR.validate_python(settings)
    except ValidationError as failure:
        # A misspelt key also makes the right one go missing, and a union reports on each of its branches.
        order = ["unexpected_keyword_argument", "value_error", "missing"]
        error = min(failure.errors(), key=lambda e: order.index(e["type"]) if e["type"] in order else 3)
    path = _keys(settings, error["loc"])
    if error["type"] == "unexpected_keyword_argument":
        *path, key = path
        section = SECTIONS[path[-1] if path[0] == "model" else path[0]] if path else spec.Spec
        problem = str(unknown("key", key, [field.name for field in fields(section)]))
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        missing = error["loc"][-1]
        problem = f"{missing!r} is missing." if isinstance(missing, str) else "A value is missing."
    elif error["type"] == "dataclass_type":
        problem = f"This should be a section with keys, not {error['input']!r}."
    else:
        problem = f"{error['msg'].replace('Input', 'This')}, not {error['input']!r}."
    where = ".".join(str(key + 1) if isinstance(key, int) else key for key in path)
    raise InputError(f"In {where}: {problem}" if where else problem)


def _keys(settings: Any, location: tuple[Any, ...]) -> list[Any]:
    """The user's own keys in pydantic's location, which also names the branches of unions."""
    keys = []
    for key in location:
        options = range(len(settings)) if isinstance(settings, list) else settings
        if isinstance(options, dict | range) and key in options:
            keys.append(key)
            settings = settings[key]
    return keys
