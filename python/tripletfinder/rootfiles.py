"""ROOT files, through uproot: PandaRoot's digi and sim files, and plain trees."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .cdata import Array
from .common import Error, FilePath, need, reading
from .tables import BATCH_ROWS, Columns

EVENTS_AT_ONCE = 10000
HIT_TREES = ("pndsim", "cbmsim", "hits")
PLAIN_TYPE = re.compile(r"(std::)?(u?int\d+_t|float|double|bool|string|char\*)")
TUBE, DRIFT, TIME, POINT = (f"STTHit.f{name}" for name in ("TubeID", "Isochrone", "TimeStamp", "RefIndex"))

# Of the positive PDG code. Short-lived particles never reach a tube.
CHARGES = dict.fromkeys((11, 13, 15, 3112, 3312, 3334), -1) | dict.fromkeys((211, 321, 2212, 3222), 1)


@contextlib.contextmanager
def tree_of(path: FilePath, usual_names: tuple[str, ...]) -> Iterator[Any]:
    """The first of the usual trees, or else the only one."""
    uproot = need("uproot")
    # An open file, since uproot would take a name for a URL or split it at a colon.
    with reading(path), open(path, "rb") as stream, uproot.open(stream) as file:
        trees = file.keys(filter_classname=["TTree", "TNtuple*", "*RNTuple"], cycle=False)
        usual = [name for name in usual_names if name in trees]
        if not usual and len(trees) != 1:
            raise Error(
                f"{path}: expected one tree, or one named {' or '.join(usual_names)}; "
                f"it has {', '.join(trees) or 'none'}"
            )
        yield file[(usual or trees)[0]]


def flattened(tree: Any, names: list[str], start: int, stop: int) -> tuple[Array, list[Array]]:
    """The entry of each item, and the branches' items end to end."""
    awkward = need("awkward")
    lists = [tree[name].array(entry_start=start, entry_stop=stop) for name in names]
    counts = np.asarray(awkward.num(lists[0]))
    entries = np.repeat(start + np.arange(len(counts)), counts)
    return entries, [np.asarray(awkward.flatten(items)) for items in lists]


def steps(tree: Any, size: int) -> list[tuple[int, int]]:
    return [(start, start + size) for start in range(0, max(tree.num_entries, 1), size)]


def has_times(tree: Any) -> bool:
    for step in steps(tree, EVENTS_AT_ONCE) if TIME in tree else ():
        times_ns = flattened(tree, [TIME], *step)[1][0]
        if len(times_ns):
            return not np.isin(times_ns, (-1, 0)).all()
    return False


def plain_columns(tree: Any, start: int, stop: int) -> Columns:
    """The branches with one number or string for each entry."""
    plain = [name for name, kind in tree.typenames().items() if PLAIN_TYPE.fullmatch(kind)]
    return {
        name: np.asarray(tree[name].array(entry_start=start, entry_stop=stop))
        for name in plain
        if not tree[name].keys()
    }


def hit_batches(path: FilePath) -> Iterator[Columns]:
    with tree_of(path, HIT_TREES) as tree:
        if TUBE not in tree:
            if "STTPoint.fTrackID" in tree:
                raise Error(f"{path}: has simulated points but no STTHit; give the digi file")
            yield from (plain_columns(tree, *step) for step in steps(tree, BATCH_ROWS))
        elif has_times(tree):  # its entries are slices of time, not events
            for step in steps(tree, EVENTS_AT_ONCE):
                _, (tubes, times_ns) = flattened(tree, [TUBE, TIME], *step)
                yield {"tube_id": tubes, "time_ns": times_ns}
        else:
            for step in steps(tree, EVENTS_AT_ONCE):
                events, (tubes, drifts_cm) = flattened(tree, [TUBE, DRIFT], *step)
                yield {"event_id": events, "tube_id": tubes, "drift_cm": drifts_cm}


def whole(path: FilePath, names: list[str]) -> tuple[Array, list[Array], int]:
    with tree_of(path, HIT_TREES) as tree:
        for name in names:
            if name not in tree:
                raise Error(f"{path}: has no branch {name}")
        return *flattened(tree, names, 0, tree.num_entries), tree.num_entries


def follow(events: Array, indices: Array, target_events: Array) -> Array:
    """Turns indices within an event into rows of a flattened branch; -1 where there is no such item."""
    rows = np.searchsorted(target_events, events) + indices
    return np.where((indices >= 0) & (rows < np.searchsorted(target_events, events, "right")), rows, -1)


def charges_of(codes: Array) -> Array:
    distinct, places = np.unique(np.abs(codes), return_inverse=True)
    charges = [code // 10000 % 1000 if code > 10**9 else CHARGES.get(code, 0) for code in distinct.tolist()]
    signed: Array = np.sign(codes) * np.array(charges, np.int64)[places]
    return signed


def read_truth(digi: FilePath, sim: FilePath) -> tuple[Columns, Columns]:
    """Each hit's particle; and the charged primaries and other particles with hits, as they were born."""
    hit_events, (tubes, point_indices), _ = whole(digi, [TUBE, POINT])
    point_events, (point_tubes, track_indices), entries = whole(
        sim, ["STTPoint.fTubeID", "STTPoint.fTrackID"]
    )
    names = ("PdgCode", "MotherID", "Px", "Py", "Pz", "StartX", "StartY", "StartZ")
    events, (codes, mothers, *birth), _ = whole(sim, [f"MCTrack.f{name}" for name in names])

    points = follow(hit_events, point_indices, point_events)
    linked = point_indices >= 0
    if (points[linked] < 0).any() or (point_tubes[points[linked]] != tubes[linked]).any():
        raise Error(
            f"the hits of {digi} do not refer to the points in the {entries} events of {sim}: "
            "they are of another run, or were digitised time-based"
        )
    particle_ids = np.zeros(len(tubes), np.int64)
    particle_ids[linked] = 1 + follow(point_events, track_indices, events)[points[linked]]

    ids, charges = 1 + np.arange(len(events)), charges_of(codes)
    particles = {"particle_id": ids, "event_id": events, "primary": mothers < 0, "charge": charges}
    particles |= dict(zip(("px", "py", "pz", "vx", "vy", "vz"), birth, strict=True))
    listed = np.isin(ids, particle_ids) | ((mothers < 0) & (charges != 0))
    hits = {"hit_id": np.arange(len(tubes)), "particle_id": particle_ids}
    return hits, {name: column[listed] for name, column in particles.items()}


def has_hit_lists(path: FilePath) -> bool:
    with tree_of(path, ("tracks", *HIT_TREES)) as tree:
        return "hit_ids" in tree


def read_tracks(path: FilePath) -> tuple[Columns, Array]:
    """The plain columns, and all hit lists end to end."""
    with tree_of(path, ("tracks",)) as tree:
        tracks, (hit_ids,) = flattened(tree, ["hit_ids"], 0, tree.num_entries)
        counts = np.bincount(tracks, minlength=tree.num_entries).astype(np.int32)
        return plain_columns(tree, 0, tree.num_entries) | {"n_hits": counts}, hit_ids


def branch_of(column: Array) -> Any:
    """With NumPy 1, Awkward takes no empty array of strings, and older uproots take only packed ones."""
    awkward = need("awkward")
    return awkward.to_packed(awkward.Array(np.resize(column, max(len(column), 1)))[: len(column)])


def write(path: Path, name: str, parts: Iterable[tuple[Columns, Array | None]]) -> None:
    """Each part has rows and, for tracks, their hit lists end to end. There must be one."""
    awkward, tree = need("awkward"), None
    with open(path, "w+b") as stream, need("uproot").recreate(stream) as file:
        for columns, hit_ids in parts:
            branches = {key: branch_of(column) for key, column in columns.items()}
            if hit_ids is not None:
                branches["hit_ids"] = awkward.unflatten(hit_ids, branches.pop("n_hits"))
            if tree is None:
                types = {key: branch.type.content for key, branch in branches.items()}
                tree = file.mktree(name, types, counter_name=lambda _: "n_hits")
            if len(next(iter(branches.values()))):
                tree.extend(branches)
