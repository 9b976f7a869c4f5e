"""The finder: hits in, tracks out."""

import dataclasses
import math
import numbers
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from .cdata import Array, __version__, call, ffi, lib, names, text
from .common import Error, FilePath, warn
from .hits import ColumnMap, ordered, parts_of
from .pandaroot import THRESHOLD_RELATION, has_threshold_times
from .settings import NativeSettings, Settings
from .sources import TableLike
from .tracks import Tracks, from_batch, joined, no_tracks, skip_table

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

PUSH_HITS = 1 << 23  # Ctrl-C is heard between pushes


class Finder:
    """Takes hits piece by piece, for data that do not fit in memory or have yet to come.

    The rows of one push may be in any order. The pushes must follow each other in time, or in event_id.
    """

    def __init__(self, **settings: "Unpack[Settings]") -> None:
        self._settings = NativeSettings(settings)
        asked = {"covariance": "covariance", "hit_details": "hits", "events": "events", "v0s": "v0s"}
        self._wanted = [part for name, part in asked.items() if settings.get(name)]
        self._wanted += ["events", "v0s", "decisions"] if self._settings.struct.trigger else []
        self._wanted += ["kept_hits"] if self._settings.struct.kept_hits else []
        self._wanted += ["particles"] if self._settings.struct.particles else []
        self._wanted += ["hit_ids"] if self._settings.struct.hit_lists else []
        self._lock = threading.RLock()
        self._finder: Any = None  # made by the first push, whose columns tell the kind of hits
        self._closed = False
        self._start_input()
        self.tally: dict[str, int | float | str] = {}
        """The counts of the input that the latest flush ended."""

    def _start_input(self) -> None:
        self._rows = self._tracks = 0
        self._health = ffi.new("Health *")
        lib.health_start(self._health, self._settings.struct)

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the threads and the memory. Tracks that were not pulled are lost."""
        with self._lock:
            self._closed = True
            self._destroy()

    def _destroy(self) -> None:
        if self._finder is not None:
            ffi.release(self._finder)
            self._finder = None

    def _check_open(self) -> None:
        if self._closed:
            raise Error("the finder was closed, or has failed")

    def _call(self, function: Any, *arguments: object) -> None:
        try:
            call(function, self._finder, *arguments)
        except BaseException:
            self.close()
            raise

    def _start(self, kind: int) -> None:
        if self._finder is not None and kind == self._settings.struct.kind:
            return
        if self._rows:
            raise Error("these hits have other columns than the ones before; flush first")
        self._destroy()
        self._settings.struct.kind = kind
        self._finder = ffi.gc(call(lib.tf_create, self._settings.struct, ffi.NULL, ffi.NULL), lib.tf_destroy)

    def push(self, hits: TableLike | FilePath, columns: ColumnMap = None) -> None:
        """Takes what `find` takes. Without a hit_id column, ids go on from the rows pushed before."""
        with self._lock:
            self._check_open()
            with ordered(hits, columns, self._settings.struct, self._rows) as (buffer, rows):
                if buffer.count:
                    self._start(buffer.kind)
                for begin in range(0, buffer.count, PUSH_HITS):
                    end = min(begin + PUSH_HITS, buffer.count)
                    batch = ffi.new("TfHits *", lib.hit_buffer_part(buffer, begin, end))
                    lib.health_add_hits(self._health, buffer.kind, batch)
                    self._call(lib.tf_push, batch)
                self._rows += rows

    def catch_up(self, next_value: float) -> None:
        """For live data: promises that no hit to come has a lower time_ns or, by event, event_id.

        The tracks that this settles are then worked out without waiting for more hits.
        """
        if not (isinstance(next_value, numbers.Real) and -(2**63) <= next_value < 2**63):
            raise Error(f"{next_value!r} is no time or event_id")
        whole = int(next_value) if isinstance(next_value, numbers.Integral) else math.floor(next_value)
        with self._lock:
            self._check_open()
            if self._rows:
                self._call(lib.tf_catch_up, whole)

    def pull(self) -> Tracks:
        """The tracks that are ready, perhaps none. It does not wait for more."""
        with self._lock:
            self._check_open()
            parts = [no_tracks(self._wanted)]
            while self._finder is not None and (batch := lib.tf_pull(self._finder)):
                parts.append(from_batch(batch, self._tracks + np.arange(batch.count), self._wanted))
                self._tracks += batch.count
                lib.health_add_tracks(self._health, batch)
            return dataclasses.replace(
                joined(parts),
                skips=self._pull_skips(),
                settings=self._settings.keywords,
                report={"version": __version__},
            )

    def _pull_skips(self) -> Array:
        skips: list[Any] = []
        while self._finder is not None and lib.tf_pull_skip(self._finder, skip := ffi.new("TfSkip *")):
            skips.append(skip)
        table = skip_table(skips)
        if skips:
            message = f"skipped {table['hits'].sum()} hits in crowds or on hot tubes; see the tracks' `skips`"
            warn(message)
        return table

    def flush(self) -> Tracks:
        """Ends the input, and returns all tracks that were not pulled. The next push starts a new input."""
        with self._lock:
            self._check_open()
            self._start(self._settings.struct.kind)
            tally = ffi.new("TfTally *")
            self._call(lib.tf_flush, tally)
            members = {name: getattr(tally, name) for name in dir(tally) if name != "stage_count"}
            self.tally = {name: value for name, value in members.items() if isinstance(value, int | float)}
            self.tally["strategy"] = names(lib.tf_strategy_names)[tally.strategy]
            tracks = self.pull()
            signs = lib.health_warnings(self._health, tally)
            self._start_input()
            for line in signs.lines[0 : signs.count]:
                warn(text(line.text))
            return tracks


def find(hits: TableLike | FilePath, columns: ColumnMap = None, **settings: "Unpack[Settings]") -> Tracks:
    """Finds the tracks that the command would.

    `hits` is a DataFrame, a structured array, a mapping of names to arrays, or the path of a CSV, .npy, ROOT
    or Parquet file or of a TrackML folder. Rows may be in any order. A stream has tube_id and time_ns;
    separate events have event_id, tube_id, and drift_cm or time_ns. Without a hit_id column, a hit's id is
    its row number. `columns` maps these names to others, as {"tube_id": "straw"}. Where the tubes are
    lists, a row is an event. A list of paths or tables is one input, as several files are for the command.
    """
    if settings.get("drift") is None and any(map(has_threshold_times, parts_of(hits))):
        settings["drift"] = THRESHOLD_RELATION
    with Finder(**settings) as finder:
        finder.push(hits, columns)
        return finder.flush()
