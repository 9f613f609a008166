"""The sections of a study file. docs/study-file.md explains every key."""

from dataclasses import asdict, dataclass, field, make_dataclass
from itertools import chain
from typing import Any

from lacsh.data.scales import TRANSFORMS
from lacsh.errors import InputError, unknown
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import OPTIONS, Settings, defined
from lacsh.sources.choices import YEARS, FileOptions, Keys, Value
from lacsh.study.report_options import ReportOptions

ROLES = ("metric", "covariate", "treatment", "comparison", "unused")
DIRECTIONS = ("higher", "lower")
PLANAR_UNITS = ("km", "m", "degrees")


def _check_years(*years: int | None) -> None:
    for year in years:
        if year is not None and year not in YEARS:
            raise InputError(f"{year} is not a year between {YEARS[0]} and {YEARS[-1]}.")


@dataclass(frozen=True)
class Years(Keys):
    outcome: int | None = None
    treatment: int | None = None
    baseline: list[int] | None = None
    span: tuple[int, int] | None = None
    own_year: bool = True

    def __post_init__(self) -> None:
        _check_years(self.outcome, self.treatment, *(self.baseline or ()), *(self.span or ()))
        if self.outcome is None and (self.treatment or self.baseline or self.span):
            raise InputError("Give the outcome year too.")
        if self.span and self.span[0] > self.span[1]:
            raise InputError(f"span is the first and last year, such as [1990, 2020], not {list(self.span)}.")
        years = self.baseline
        if years is not None and not (
            years
            and years[0] <= years[-1]
            and (len(years) < 3 or years == list(range(years[0], years[-1] + 1)))
        ):
            raise InputError(f"baseline is the first and last year, such as [2010, 2014], not {years}.")


@dataclass(frozen=True)
class Variable(Keys):
    role: str = "metric"
    file: str | list[str] | None = None
    sheet: str | None = None
    column: str | None = None
    series: str | None = None
    where: dict[str, Value] = field(default_factory=dict)
    product: list[str] | None = None
    ratio: list[str] | None = None
    multiplier: float = 1.0
    label: str | None = None
    source: str | None = None
    unit: str | None = None
    transform: str | None = None
    direction: str | None = None
    pillar: str | None = None
    missing: list[Value] | None = None
    year: int | None = None
    within: int = 0
    lag: bool | str | None = None
    fill_equal: bool = False
    yes: str | None = None

    def __post_init__(self) -> None:
        for key, known in (("role", ROLES), ("transform", tuple(TRANSFORMS)), ("direction", DIRECTIONS)):
            if (value := getattr(self, key)) is not None:
                if value.casefold() not in known:
                    raise unknown(key, value, known)
                object.__setattr__(self, key, value.casefold())
        _check_years(self.year)
        ways = [self.product is not None, self.ratio is not None, bool(self.column or self.series)]
        if sum(ways) > 1 or (any(ways[:2]) and len(self.parts) != 2):
            raise InputError("Give a column or series, or else one product or ratio of two names.")
        if not 0 <= self.within <= 100:
            raise InputError(f"within is a number of years from 0 to 100, not {self.within}.")
        if not 0 < abs(self.multiplier) < float("inf"):
            raise InputError(f"multiplier must be a finite number other than zero, not {self.multiplier}.")
        if self.lag and self.role in ("covariate", "comparison"):
            raise InputError("Only metrics and the treatment have a lag.")
        if self.yes is not None and (self.role in ("metric", "comparison") or self.parts):
            raise InputError("Only a treatment or a covariate that is one column has a word for yes.")
        if self.pillar is not None and (self.role not in ("metric", "unused") or not self.pillar):
            raise InputError("Only a metric has a pillar, and its name cannot be empty.")

    @property
    def applied_transform(self) -> str:
        """The one that preparation applies. A metric that declares none has its own learnt by the fit."""
        return self.transform or "none"

    @property
    def takes_words(self) -> bool:
        """Whether its cells may say yes or no."""
        return self.role in ("treatment", "covariate")

    @property
    def parts(self) -> list[str]:
        return self.product or self.ratio or []


@dataclass(frozen=True)
class Units(Keys):
    file: str | None = None
    sheet: str | None = None
    groups: list[str] = field(default_factory=list)
    compare: list[str] = field(default_factory=list)
    population: str | None = None
    boundaries: str | None = None
    boundary_key: str | None = None
    boundary_layer: str | None = None
    xy: str | None = None
    distances: str | None = None
    countries: bool | None = None
    include: list[str | int] | None = None
    exclude: list[str | int] = field(default_factory=list)
    where: dict[str, Value | list[Value]] = field(default_factory=dict)
    dose_range: tuple[float, float] | None = None
    aliases: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.xy not in (None, *PLANAR_UNITS):
            raise unknown("unit of x and y:", self.xy, PLANAR_UNITS)
        if self.dose_range is not None and not self.dose_range[0] < self.dose_range[1]:
            raise InputError("dose_range is the lowest and the highest dose, such as [90, inf].")


@dataclass(frozen=True)
class Correction(Keys):
    """One value replaced; `nan` removes it."""

    unit: str | int
    variable: str
    value: float
    note: str
    year: int | None = None

    def __post_init__(self) -> None:
        _check_years(self.year)
        if not self.note:
            raise InputError("A correction needs a note that says where the value comes from.")


@dataclass(frozen=True)
class ModelOptions(Keys):
    name: str | None = None
    terms: list[str] | None = None
    correlation: str | None = None
    anchor: str | int | Anchor | None = None
    priors: str | Priors | None = None
    joint: bool | None = None
    pillar_weights: str | dict[str, float] | None = None
    drop_suspects: bool = False
    standardize: bool = True
    worst_first: bool = False

    def __post_init__(self) -> None:
        if self.name is not None and self.terms is not None:
            raise InputError("Give the model's name or its terms, not both.")
        self.model()
        if isinstance(self.priors, str):
            Priors(self.priors)

    def model(self) -> Model:
        return Model.named(self.name, self.correlation) if self.name else Model(self.terms, self.correlation)


# The option of `lacsh.fit` behind each key of [sampler]. What is unset keeps its default.
SAMPLER_KEYS = {"name" if name == "sampler" else name: name for name in OPTIONS}
SamplerOptions: Any = make_dataclass(
    "SamplerOptions",
    [(key, OPTIONS[name].kind | None, field(default=None)) for key, name in SAMPLER_KEYS.items()],
    bases=(Keys,),
    namespace={"__module__": __name__},
    frozen=True,
)


@dataclass(frozen=True)
class Spec(Keys):
    """A whole study file."""

    variables: dict[str, Variable] = field(default_factory=dict)
    file: str | None = None
    years: Years = Years()
    files: dict[str, FileOptions] = field(default_factory=dict)
    units: Units = Units()
    corrections: list[Correction] = field(default_factory=list)
    model: ModelOptions = ModelOptions()
    sampler: SamplerOptions = field(default_factory=SamplerOptions)
    report: ReportOptions = field(default_factory=ReportOptions)

    def __post_init__(self) -> None:
        if not self.variables:
            raise InputError(
                "No variable is chosen. Give at least two metrics under [variables]. In a draft that lists "
                "candidates, remove the # before each one that you want."
            )
        if len(self.named("metric")) < 2:
            raise InputError('An index needs at least two variables with role = "metric".')
        if self.units.dose_range and not self.named("treatment"):
            raise InputError('dose_range needs a variable with role = "treatment".')
        for correction in self.corrections:
            if correction.variable not in self.variables:
                raise unknown("variable in a correction:", correction.variable, self.variables)

    def named(self, *roles: str) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.role in roles]

    def file_names(self) -> list[str]:
        """Every file that the study names."""
        named = [v.file if isinstance(v.file, list) else [v.file] for v in self.variables.values()]
        return [file for file in (*chain(*named), self.file, self.units.file, self.units.distances) if file]

    def settings(self) -> dict[str, str]:
        """By key, as text, whatever the draws depend on besides the data."""
        keys = [key for key, name in SAMPLER_KEYS.items() if name in defined(Settings)]
        found = {f"[model] {key}": value for key, value in asdict(self.model).items()}
        found |= {f"[sampler] {key}": getattr(self.sampler, key) for key in keys}
        return {key: str(value) for key, value in found.items()}

    def arguments(self) -> dict[str, Any]:
        """The model and sampler settings, as arguments of `lacsh.fit`."""
        directions = [self.variables[name].direction for name in self.named("metric")]
        if self.model.anchor is None and not any(directions):
            raise InputError(
                'Nothing says which way is up. Give the metrics direction = "higher" or "lower", or name a '
                'unit that is clearly low with anchor = "..." under [model].'
            )
        arguments = {"model": self.model.model(), "anchor": self.model.anchor, "priors": self.model.priors}
        arguments |= {name: getattr(self.model, name) for name in ("joint", "drop_suspects")}
        arguments |= {name: getattr(self.sampler, key) for key, name in SAMPLER_KEYS.items()}
        return {name: value for name, value in arguments.items() if value is not None}
