"""The finder's settings, from keywords to the library's TfSettings."""

import contextlib
import numbers
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from . import parquet, rootfiles
from .cdata import Array, call, ffi, lib, memory_file, names, text, view
from .common import Error, FilePath, input_format, reading, warn
from .sources import Lists, Source, TableLike, read_column, source_of
from .tables import columns_of, hand_over_csv, records


class Settings(TypedDict, total=False):
    """The keywords of `find` and `Finder`. Each has the default of the command's option."""

    # These decide the tracks.
    search: str
    field_tesla: float
    field_map: FilePath | TableLike  # in place of field_tesla
    particles: bool
    edep_scale: float
    geometry: FilePath | TableLike
    status: FilePath | TableLike
    drift: FilePath | TableLike
    config: FilePath
    cuts: Mapping[str, float]
    target_cm: Sequence[float]  # x, y, z
    target_size_cm: Sequence[float]  # diameter, length
    material_x0: float
    energy_loss: bool
    range_begin: int  # only this part of the input gives tracks: in ns, or by event_id
    range_end: int

    # These decide which events are kept.
    trigger: FilePath  # or "panda", or the lines' text
    beam_gev: float
    kept_ns: Sequence[int]  # before, after

    # These choose the results.
    hit_lists: bool  # True by default
    covariance: bool
    hit_details: bool
    events: bool
    primary_vertices: bool  # True by default
    v0s: bool
    kept_hits: bool

    # These change only the speed.
    strategy: str
    card: int
    threads: int
    eval: str
    bunching: str
    vector: str
    bunch_ns: int
    bunch_hits: int
    chunk_hits: int
    chunks_in_flight: int
    streams: int
    block_threads: int


TARGET_MEMBERS = {"target_cm": ("x_cm", "y_cm", "z_cm"), "target_size_cm": ("diameter_cm", "length_cm")}
TABLES = ("geometry", "status", "drift", "field_map")
RENAMED = {"covariance": "track_details", "energy_loss": "corrects_energy_loss"}


def small_table(path: FilePath, name: str) -> Iterator[Source]:
    """From a Parquet file, or from a ROOT file's tree of this name or its only one."""
    return rootfiles.batches(path, name) if input_format(path) == "root" else parquet.batches(path)


@contextlib.contextmanager
def table_file(table: FilePath | TableLike, name: str) -> Iterator[bytes]:
    if isinstance(table, str | os.PathLike):
        if input_format(table) not in ("root", "parquet"):
            yield os.fsencode(table)
            return
        name, sources = os.fspath(table), small_table(table, name)
    else:
        sources = iter([source_of(table)])
    with memory_file(name) as (file, path):
        with reading(name):
            hand_over_csv(file, sources)
        yield path.encode()


def load_tubes(geometry: FilePath | TableLike | None) -> Any:
    tubes = ffi.gc(ffi.new("TubeTable *"), lib.tubes_free)
    with contextlib.nullcontext(ffi.NULL) if geometry is None else table_file(geometry, "geometry") as path:
        call(lib.tubes_load, path, tubes)
    return tubes


def read_tubes(path: FilePath | None = None) -> Array:
    """A tube table as a structured array; without a path, PANDA's."""
    tubes = load_tubes(path)
    radii = {"cell_radius_cm": view(tubes.cell_radii_cm, tubes.count)} if tubes.cell_radii_cm else {}
    return records(columns_of(view(tubes.tubes, tubes.count)) | radii)


def described(table: FilePath | TableLike) -> str | dict[str, list[Any]]:
    """In a form that JSON holds, and that serves as the setting again."""
    if isinstance(table, str | os.PathLike):
        return os.fspath(table)
    source = source_of(table)
    columns = {name: read_column(source, place) for place, (name, _) in enumerate(source)}
    return {
        name: [None if cell != cell else cell for cell in values.tolist()]
        for name, values in columns.items()
        if not isinstance(values, Lists) and values.dtype.kind in "biufU"
    }


def keywords_of(report: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in the command's --report, as the keywords of `find`."""
    stated = report["settings"]
    keywords = {
        name: stated[RENAMED.get(name, name)]
        for name in Settings.__annotations__
        if RENAMED.get(name, name) in stated
    }
    keywords |= {
        name: [stated["target"][member] for member in TARGET_MEMBERS[name]] for name in TARGET_MEMBERS
    }
    usual, cut, index = NativeSettings({"search": stated["search"]}), ffi.new("TfCutInfo *"), 0
    keywords["cuts"] = {}
    while lib.tf_cut_info(usual.struct, index, cut):
        index, value = index + 1, stated["cuts"][text(cut.name)]
        keywords["cuts"] |= {} if np.float32(value) == np.float32(cut.value) else {text(cut.name): value}
    return keywords | {name: report["files"][name] for name in TABLES if report["files"].get(name)}


class NativeSettings:
    """A TfSettings, and all that it points to."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        for name in given.keys() - Settings.__annotations__.keys():
            raise TypeError(f"there is no setting '{name}'; there are {', '.join(Settings.__annotations__)}")
        given = {name: value for name, value in given.items() if value is not None}
        files = {name: described(given[name]) for name in TABLES if name in given}
        self.struct = ffi.new("TfSettings *")
        sizes = [ffi.sizeof(name) for name in ("TfSettings", "TfHits", "TfTrack", "TfTally")]
        lib.tf_init_settings(self.struct, sizes)
        self.tubes = load_tubes(given.pop("geometry", None))
        self.struct.tubes, self.struct.tube_count = self.tubes.tubes, self.tubes.count
        self.struct.cell_radii_cm = self.tubes.cell_radii_cm
        if "geometry" in files and lib.tubes_need_warning(self.tubes, rough := ffi.new("TfError *")):
            warn(text(rough.text))
        self.rows = [self.load_rows(name, given.pop(name)) for name in ("status", "drift") if name in given]
        self.cuts = self.load_cuts(given.pop("config", None), given.pop("cuts", {}))
        field_map = given.pop("field_map", None)
        trigger = (
            self.load_trigger(given.pop("trigger"), given.pop("beam_gev", 0)) if "trigger" in given else {}
        )
        if not trigger and any(given.get(name) for name in ("beam_gev", "kept_ns", "kept_hits")):
            raise Error("beam_gev, kept_ns and kept_hits go with a trigger")
        given.pop("beam_gev", None)
        for name, value in given.items():
            try:
                self.set(name, value)
            except (TypeError, ValueError, OverflowError) as error:
                raise Error(f"{name} cannot be {value!r}: {error}") from None
        if field_map is not None:
            self.field_map = self.load_field_map(field_map, given.get("field_tesla"))
        for cut in self.cuts.cuts[0 : self.cuts.count]:
            if warning := lib.tf_cut_warning(self.struct, cut.name):
                warnings.warn(f"the cut {text(cut.name)} {text(warning)}", stacklevel=3)
        self.load_tuning()
        self.struct.particles |= bool(trigger)
        self.keywords = self.describe() | files | trigger

    def describe(self) -> dict[str, Any]:
        """The keywords that decide the tracks, but for the tables."""
        struct = self.struct
        keywords: dict[str, Any] = {"search": names(lib.tf_search_names)[struct.search]}
        for name in ("field_tesla", "material_x0", "energy_loss", "particles", "edep_scale"):
            keywords[name] = getattr(struct, RENAMED.get(name, name))
        for name, members in TARGET_MEMBERS.items():
            keywords[name] = [getattr(struct.target, member) for member in members]
        for name, open_end in (("range_begin", -(2**63)), ("range_end", 2**63 - 1)):
            keywords |= {name: getattr(struct, name)} if getattr(struct, name) != open_end else {}
        keywords |= {"kept_ns": [struct.kept_before_ns, struct.kept_after_ns]} if struct.kept_hits else {}
        return keywords | {"cuts": {text(cut.name): cut.value for cut in self.cuts.cuts[0 : self.cuts.count]}}

    def load_tuning(self) -> None:
        tuning = ffi.new("Tuning *")
        try:
            call(lib.tuning_load, tuning)
        except Error as error:
            warnings.warn(f"using the default sizes: {error}", stacklevel=4)
        for strategy, tuned in enumerate(tuning.sizes[self.struct.search]):
            self.struct.sizes[strategy] = lib.tf_merge_sizes(self.struct.sizes[strategy], tuned)

    def load_rows(self, name: str, source: FilePath | TableLike) -> Any:
        if name == "drift" and isinstance(source, str) and not os.path.exists(source):
            count = ffi.new("size_t *")
            if named := lib.named_drift_table(os.fsencode(source), count):
                self.struct.drift, self.struct.drift_count = named, count[0]
                return named
        with table_file(source, name) as path:
            if name == "drift":
                table = ffi.gc(ffi.new("DriftTable *"), lib.drift_free)
                call(lib.drift_load, path, self.tubes, table)
                self.struct.drift_first_layers = table.first_layers
            else:
                table = ffi.gc(ffi.new("StatusTable *"), lambda table: lib.rows_free(table.rows))
                call(lib.status_load, path, table)
        setattr(self.struct, name, table.rows)
        setattr(self.struct, f"{name}_count", table.count)
        return table

    def load_field_map(self, source: FilePath | TableLike, stated_tesla: float | None) -> Any:
        """Stored settings state the map's own field beside it."""
        field_map, target = ffi.gc(ffi.new("TfFieldMap *"), lib.field_map_free), self.struct.target
        with table_file(source, "field_map") as path:
            call(lib.field_map_load, path, self.tubes, target.z_cm, field_map)
        self.struct.field_map = field_map[0]
        self.struct.field_tesla = lib.field_map_target_tesla(field_map, ffi.addressof(target))
        if stated_tesla is not None and not np.isclose(stated_tesla, self.struct.field_tesla):
            raise Error("field_map takes the place of field_tesla; give one of them")
        return field_map

    def load_trigger(self, source: FilePath, beam_gev: float) -> dict[str, Any]:
        """Returns both as keywords that need no file."""
        if not isinstance(source, str | os.PathLike) or not isinstance(beam_gev, numbers.Real):
            raise Error('trigger takes "panda", a path or the text of its lines, and beam_gev a number')
        if isinstance(source, str) and "\n" in source:
            with memory_file(name := "trigger") as (file, path):
                file.write(source.encode(errors="replace"))
                file.flush()
                lines = ffi.gc(call(lib.trigger_text_load, path.encode()), lib.rows_free)
        else:
            lines = ffi.gc(call(lib.trigger_text_load, os.fsencode(name := os.fspath(source))), lib.rows_free)
        read = call(lib.tf_read_trigger, lines, os.fsencode(name), float(beam_gev))
        self.struct.trigger = self.trigger = ffi.gc(read, lib.tf_free_trigger)
        return {"trigger": text(lines), "beam_gev": float(beam_gev)}

    def load_cuts(self, config: FilePath | None, values: Mapping[str, float]) -> Any:
        cuts = ffi.new("CutList *")
        for name, value in values.items():
            try:
                line = f"{name} = {float(value)!r}".encode()
            except (TypeError, ValueError):
                raise Error(f"the cut {name} cannot be {value!r}") from None
            characters = ffi.new("char[]", line)
            call(lib.config_set, cuts, (characters, characters + len(line)))
        if config is not None:
            call(lib.config_load, os.fsencode(config), cuts)
        self.struct.cuts, self.struct.cut_count = cuts.cuts, cuts.count
        return cuts

    def set(self, name: str, value: Any) -> None:
        if name in TARGET_MEMBERS:
            if len(value) != len(TARGET_MEMBERS[name]):
                raise ValueError(f"it takes {', '.join(TARGET_MEMBERS[name])}")
            for member, number in zip(TARGET_MEMBERS[name], value, strict=True):
                setattr(self.struct.target, member, number)
        elif name == "kept_ns":
            self.struct.kept_before_ns, self.struct.kept_after_ns = value
        elif name in dir(self.struct.sizes[0]):
            for sizes in self.struct.sizes:
                setattr(sizes, name, value)
        elif Settings.__annotations__[name] is str:
            choices = names(getattr(lib, f"tf_{name}_names"))
            if value not in choices:
                raise ValueError(f"it takes one of {', '.join(choices)}")
            setattr(self.struct, name, choices.index(value))
        else:
            setattr(self.struct, RENAMED.get(name, name), value)
