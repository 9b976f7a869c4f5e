import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tripletfinder as tf
from support import (
    DATA,
    DRIFTS,
    STREAM,
    as_csv,
    assert_same_results,
    assert_same_tables,
    assert_same_tracks,
    compiled,
    hits_file,
)
from tripletfinder.cdata import ffi, lib, names
from tripletfinder.settings import RENAMED, NativeSettings
from tripletfinder.tracks import schema_of

SAMPLES = [STREAM, DRIFTS, DATA / "events-time"]


def frame_of(stem):
    return pd.read_csv(hits_file(stem))


@pytest.mark.parametrize("stem", SAMPLES)
@pytest.mark.parametrize("search", names(lib.tf_search_names))
def test_shuffled_rows_give_the_commands_tracks(stem, search):
    shuffled = frame_of(stem).sample(frac=1, random_state=1)
    assert as_csv(tf.find(shuffled, search=search)) == compiled("--search", search, hits_file(stem))


@pytest.mark.parametrize("stem", SAMPLES)
def test_every_table_is_the_commands_npy(stem):
    outputs = ["-o", "t.npy", "--hits-out", "h.npy", "--events-out", "e.npy"]
    compiled("--covariance", *outputs, hits_file(stem))
    tracks = tf.find(hits_file(stem), covariance=True, hit_details=True, events=True)
    with pytest.warns(tf.HitWarning, match=r"saved.npy lacks the tracks' hits, events; a .root file"):
        tracks.save("saved.npy")
    assert Path("saved.npy").read_bytes() == Path("t.npy").read_bytes()
    assert tracks.table.dtype.names == np.load("t.npy").dtype.names
    assert_same_tracks(tracks, tf.read_tracks("t.npy"))
    np.testing.assert_array_equal(tracks.hit_ids, np.load("t.hit_ids.npy"))
    assert_same_tables(tracks.hits, np.load("h.npy"))
    assert_same_tables(tracks.events, np.load("e.npy"))
    assert tracks.v0s is None


def test_v0s_are_the_commands():
    compiled("simulate", "-o", "s", "--gun", "K0S", "--pt", "0.5:1", "--events", 100)
    compiled("--v0-out", "v0.npy", "s.hits.csv")
    assert_same_tables(tf.find("s.hits.csv", v0s=True).v0s, np.load("v0.npy"))


def test_covariance_is_symmetric_and_holds_the_sigmas():
    tracks = tf.find(hits_file(STREAM), covariance=True, search="prompt")
    matrices, free = tracks.covariance(), tracks.covariance(free=True)
    np.testing.assert_array_equal(matrices, matrices.transpose(0, 2, 1))
    for index, name in {0: "phi_rad", 2: "d0_cm", 3: "t0_ns", 4: "tan_lambda", 5: "z0_cm"}.items():
        np.testing.assert_allclose(np.sqrt(matrices[:, index, index]), tracks[f"sigma_{name}"], rtol=1e-3)
    assert np.nanmedian(free[:, 2, 2] / matrices[:, 2, 2]) > 1
    with pytest.raises(tf.Error, match="covariance=True"):
        tf.find(hits_file(STREAM)).covariance()


def test_nothing_of_the_library_is_out_of_reach():
    set_otherwise = {
        "struct_bytes",
        "kind",
        "tubes",
        "cell_radii_cm",
        "drift_first_layers",
        "target",
        "sizes",
        "on_skip",
        "kept_before_ns",
        "kept_after_ns",
    }
    for_debugging = {"first_capacity", "graph_dot_path"}
    keywords = {RENAMED.get(name, name) for name in tf.Settings.__annotations__}
    members = {name for name, _ in ffi.typeof("TfSettings").fields if not name.endswith("_count")}
    assert members - set_otherwise - for_debugging - keywords == set()
    assert {name for name, _ in ffi.typeof("TfSizes").fields} <= keywords
    written = {column.array_offset for table in range(lib.RESULT_TABLES) for column in schema_of(table)}
    arrays = {name: field for name, field in ffi.typeof("TfTracks").fields if field.type.kind == "pointer"}
    assert {name for name, field in arrays.items() if field.offset not in written} <= {"starts"}


def test_columns_can_be_mapped_and_the_input_is_left_alone():
    frame = frame_of(STREAM).rename(columns={"time_ns": "t"}).sample(frac=1, random_state=2)
    before = frame.copy()
    assert_same_tracks(tf.find(frame, {"time_ns": "t"}), tf.find(hits_file(STREAM)))
    assert frame.equals(before)


def test_epoch_times_are_exact():
    hits = pd.DataFrame(tf.read_hits(hits_file(STREAM)))
    shift_ns = 1_800_000_000 * 10**9
    early = tf.find(hits)
    for times in (hits.time_ns + shift_ns, pd.to_datetime(hits.time_ns + shift_ns)):
        late = tf.find(hits.assign(time_ns=times))
        np.testing.assert_array_equal(late["t0_ns"] - shift_ns, early["t0_ns"])
        np.testing.assert_array_equal(late["t0_frac_ns"], early["t0_frac_ns"])


def test_a_chamber_of_rings_keeps_its_cells_and_relations():
    layer, wire = np.divmod(np.arange(12 * 100), 100)
    place = (20 + 1.5 * layer) * np.exp(2j * np.pi * (wire + layer / 2) / 100)
    tubes = pd.DataFrame(
        {"tube_id": range(len(wire)), "layer": layer, "x_cm": place.real, "y_cm": place.imag}
    )
    tubes = tubes.assign(
        sector=0, z_cm=0, dx=0, dy=0, dz=1, half_length_cm=90, cell_radius_cm=abs(place) / 31.4
    )
    drift = pd.DataFrame({"first_layer": [0, 0, 6, 6], "drift_cm": [0, 1, 0, 1], "time_ns": [0, 250, 0, 400]})
    tubes.to_csv("tubes.csv", index=False)
    drift.to_csv("drift.csv", index=False)
    chamber = ["-g", "tubes.csv", "--drift", "drift.csv"]
    compiled("simulate", "-o", "s", *chamber, "--gun", "mu+", "--events", 20, "--by-event", "time")
    tracks = tf.find("s.hits.csv", geometry=tf.read_tubes("tubes.csv"), drift=drift)
    assert len(tracks) >= 19
    assert as_csv(tracks) == compiled(*chamber, "s.hits.csv")


@pytest.mark.filterwarnings("ignore::tripletfinder.HitWarning")
def test_settings_are_the_commands_options():
    status = pd.DataFrame({"tube_id": range(1, 4000, 9), "status": "dead"})
    drift = pd.DataFrame({"drift_cm": [0, 0.25, 0.5], "time_ns": [0, 56, 222]})
    tubes = pd.DataFrame(tf.read_tubes()).eval("z_cm = z_cm + 1")
    for name, frame in {"status": status, "drift": drift, "tubes": tubes}.items():
        frame.to_csv(f"{name}.csv", index=False)
    status.to_parquet("status.parquet")
    Path("cuts.txt").write_text("road_cm = 0.4\n")
    usual = compiled(hits_file(STREAM))
    for settings, words in [
        ({"field_tesla": -1.5}, ["-B", -1.5]),
        ({"geometry": tubes}, ["-g", "tubes.csv"]),
        ({"status": status}, ["--status", "status.csv"]),
        ({"drift": drift}, ["--drift", "drift.csv"]),
        (
            {"status": Path("status.csv"), "drift": "drift.csv"},
            ["--status", "status.csv", "--drift", "drift.csv"],
        ),
        ({"cuts": {"hit_sigmas": 2}}, ["--set", "hit_sigmas=2"]),
        ({"config": "cuts.txt"}, ["--config", "cuts.txt"]),
        (
            {"target_cm": (0.2, 0, 1), "target_size_cm": (0.3, 9)},
            ["--target", "0.2,0,1", "--target-size", "0.3,9"],
        ),
        ({"status": "status.parquet"}, ["--status", "status.csv"]),
        ({"material_x0": 0.3}, ["--material", 0.3]),
    ]:
        assert as_csv(tf.find(hits_file(STREAM), **settings)) == compiled(*words, hits_file(STREAM)) != usual
    speed = {
        "strategy": "cpu",
        "threads": 3,
        "eval": "all",
        "vector": "none",
        "chunk_hits": 500,
        "geometry": None,
    }
    assert as_csv(tf.find(hits_file(STREAM), **speed)) == usual


@pytest.mark.parametrize("stem", SAMPLES)
def test_pushes_and_pulls_give_the_same_and_a_flush_starts_afresh(stem):
    hits, parts = frame_of(stem).drop(columns="hit_id"), []
    tables = {"events": True, "hit_details": True}
    whole = tf.find(hits, **tables)
    with tf.Finder(strategy="cpu", chunk_hits=400, chunks_in_flight=1, **tables) as finder:
        for start in range(0, len(hits), 333):
            finder.push(hits[start : start + 333][::-1].sort_index())
            parts.append(finder.pull())
        assert sum(map(len, parts))
        parts.append(finder.flush())
        assert (finder.tally["hits"], finder.tally["tracks"]) == (len(hits), len(whole))
        assert_same_results(tf.concatenate(parts), whole)
        finder.push(hits_file(DRIFTS))
        assert_same_tracks(finder.flush(), tf.find(hits_file(DRIFTS)))


@pytest.mark.parametrize(("stem", "middle"), [(STREAM, 15000), (DRIFTS, 20)])
def test_ranges_share_the_tracks_out(stem, middle):
    first, second = tf.find(hits_file(stem), range_end=middle), tf.find(hits_file(stem), range_begin=middle)
    assert min(len(first), len(second)) > 10
    assert [*first.hit_ids, *second.hit_ids] == [*tf.find(hits_file(stem)).hit_ids]


def test_catching_up_yields_tracks_before_the_flush():
    hits = frame_of(STREAM)
    with tf.Finder() as finder:
        finder.push(hits)
        for wrong in "soon", float("nan"), 1e19:
            with pytest.raises(tf.Error, match="no time"):
                finder.catch_up(wrong)
        finder.catch_up(hits.time_ns.max() + 1e6)
        while not len(early := finder.pull()):
            pass
        assert_same_tracks(tf.tracks.joined([early, finder.flush()]), tf.find(hits))


def test_only_the_batches_of_one_input_are_joined():
    tracks = tf.find(hits_file(DRIFTS), events=True, search="prompt")
    assert_same_results(tf.concatenate([tracks[:9], tracks[9:]]), tracks)
    assert len(tf.concatenate([])) == 0
    for other, cause in [
        (tracks, "a track_id appears twice"),
        (replace(tracks[:0], events=None), "differ in their events"),
        (replace(tracks[:0], settings={}), "different settings"),
    ]:
        with pytest.raises(tf.Error, match=cause):
            tf.concatenate([tracks, other])


def test_no_hits_give_no_tracks():
    tracks = tf.find({"tube_id": [], "time_ns": []}, events=True, covariance=True)
    assert len(tracks) == len(tracks.events) == len(tracks.to_pandas()) == len(tracks.covariance()) == 0


def test_choosing_tracks_keeps_their_hits():
    tracks = tf.find(hits_file(DRIFTS), hit_details=True)
    rows = np.flatnonzero(tracks["pt_gev"] > 0.4)[::-1]
    chosen, frame = tracks[rows], tracks.to_pandas()
    assert len(chosen) > 5
    for place, row in enumerate(rows):
        assert list(chosen.hit_ids_of(place)) == list(tracks.hit_ids_of(row)) == list(frame.hit_ids[row])
    np.testing.assert_array_equal(chosen.hits["hit_id"], chosen.hit_ids)
    assert tracks[["pt_gev", "kind"]].dtype.names == ("pt_gev", "kind")
    assert frame.t0_ns.isna().all()
    assert frame.event_id.notna().all()


def test_lost_hits_are_warned_of():
    hits = frame_of(STREAM)
    with pytest.warns(tf.HitWarning, match="dropped 9 exact repeats"):
        assert_same_tracks(
            tf.find(pd.concat([hits, hits[:9].eval("hit_id = hit_id + 99999")])), tf.find(hits)
        )
    spark = pd.DataFrame({"tube_id": range(1, 4500), "time_ns": 10**6, "hit_id": range(10**6, 10**6 + 4499)})
    with pytest.warns(tf.HitWarning, match="skipped 4499 hits"):
        assert tf.find(pd.concat([hits, spark])).skips[["first_ns", "hits"]].tolist() == [(10**6, 4499)]
    with pytest.warns(tf.HitWarning, match="^hits: its float32 times have lost precision"):
        tf.find(hits.assign(time_ns=(hits.time_ns + 3e6).astype("f4")))


def test_a_run_that_looks_wrong_is_warned_of_at_the_callers_line():
    with pytest.warns(tf.HitWarning) as caught:
        tf.find(frame_of(DRIFTS).eval("drift_cm = 10 * drift_cm"))
    assert "are they in mm?" in str(caught[0].message)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("hits", "settings", "message"),
    [
        ({"tube_id": [1, 99999], "time_ns": [5, 6]}, {}, r"^hits\[1\]: tube_id 99999"),
        ({"tube_id": [1, 2], "time_ns": [5, np.nan]}, {}, r"^hits\[1\]: time_ns nan"),
        ({"tube_id": [1, 2], "time_ns": ["5", "six"]}, {}, "time_ns 'six' is not a number"),
        ({"tube_id": [1, 2], "time_ns": [5, 6], "hit_id": [1, None]}, {}, "hit_id"),
        ({"tube_id": [1, 2], "time_ns": [5]}, {}, "differ in length"),
        ({"tube_id": [1, 2], "time_ns": 5}, {}, "not a column"),
        ({"tube_id": [1]}, {}, "time_ns"),
        ("missing.csv", {}, "missing.csv"),
        (hits_file(STREAM), {"search": "best"}, "search cannot be 'best': it takes one of .*prompt"),
        (hits_file(STREAM), {"field_tesla": np.nan}, "field"),
        (hits_file(STREAM), {"threads": 1.5}, "threads cannot be 1.5"),
        (hits_file(STREAM), {"card": 200}, "cannot use card 200"),
        (hits_file(STREAM), {"target_cm": (0, 0)}, "x_cm, y_cm, z_cm"),
        (hits_file(STREAM), {"cuts": {"nonsense": 1}}, "nonsense"),
        (hits_file(STREAM), {"status": {"tube_id": [1], "status": ["ill"]}}, "^status:2: .*ill"),
    ],
)
def test_bad_input_is_named(hits, settings, message, capfd):
    with pytest.raises(tf.Error, match=message):
        tf.find(hits, **settings)
    assert capfd.readouterr() == ("", "")


def test_misuse_is_named():
    with pytest.raises(TypeError, match="no setting 'field'"):
        tf.Finder(field=2)
    with pytest.raises(TypeError, match="named columns"):
        tf.find(np.zeros((5, 2)))
    finder, hits = tf.Finder(), frame_of(STREAM)
    finder.push(hits[2000:])
    with pytest.raises(tf.Error, match="other columns"):
        finder.push(hits_file(DRIFTS))
    finder.push(hits[:2000])
    with pytest.raises(tf.Error, match="time order"):
        finder.flush()
    with pytest.raises(tf.Error, match="has failed"):
        finder.pull()


def test_the_gil_is_released_while_tracks_are_found(monkeypatch):
    """With no forced switches, another thread can run only while the library has let go."""
    in_library, seen, done = threading.Event(), threading.Event(), threading.Event()
    real_call = tf.finder.call

    def watched_call(function, *arguments):
        if function == lib.tf_flush:
            in_library.set()
        try:
            return real_call(function, *arguments)
        finally:
            in_library.clear()

    def watch():
        while not done.wait(1e-4):
            if in_library.is_set():
                seen.set()

    monkeypatch.setattr(tf.finder, "call", watched_call)
    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(1000)
    watcher.start()
    try:
        assert any(len(tf.find(hits_file(STREAM))) and seen.is_set() for _ in range(100))
    finally:
        done.set()
        watcher.join()
        sys.setswitchinterval(interval)


def count_tracks(path):
    return len(tf.find(path, threads=2, search="prompt"))


def test_threads_and_forked_workers_find_the_same():
    compiled(
        "convert", "--repeat", 30, hits_file(STREAM), "long.npy"
    )  # enough for the reader to take threads
    expected = count_tracks("long.npy")
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(count_tracks, ["long.npy"] * 2)) == [expected] * 2
    with multiprocessing.get_context("fork").Pool(1) as workers:
        assert workers.apply_async(count_tracks, ["long.npy"]).get(120) == expected


def test_tuned_sizes_hold_for_their_search_and_give_way_to_arguments(tmp_path, monkeypatch):
    path = tmp_path / "tuning.csv"
    path.write_text(
        "strategy,search,chunk_hits,chunks_in_flight,bunch_hits,streams,block_threads\n"
        "cpu,prompt,1000,3,500,1,128\n"
    )
    monkeypatch.setenv("TRIPLETFINDER_TUNING", str(path))
    for search, chunk_hits in ("prompt", 1000), ("all", 0):
        settings = NativeSettings({"chunks_in_flight": 5, "search": search})
        sizes = settings.struct.sizes[lib.TF_CPU]
        assert (sizes.chunk_hits, sizes.chunks_in_flight) == (chunk_hits, 5)


def test_a_cut_that_is_no_number_is_an_error():
    with pytest.raises(tf.Error, match="road_cm cannot be 'x'"):
        tf.Finder(cuts={"road_cm": "x"})


def test_hit_rows_have_the_types_of_the_commands_npy(tmp_path):
    compiled("--hits-out", tmp_path / "rows.npy", hits_file(DRIFTS))
    assert tf.find(hits_file(DRIFTS), hit_details=True).hits.dtype == np.load(tmp_path / "rows.npy").dtype
