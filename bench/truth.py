"""Holds tracks and V0s against a simulation's truth, for the scripts that learn from it. Needs pandas."""

import numpy as np
import pandas as pd

LEAST_HITS, LEAST_PURITY, ONE_CROSSING_HITS, MOST_PT_ERROR = 6, 0.7, 30, 0.2
WINDOWS_GEV = {
    "K0S": ("mass_k0s_gev", 0.497611, 0.03),
    "Lambda": ("mass_lambda_gev", 1.115683, 0.012),
    "Lambdabar": ("mass_antilambda_gev", 1.115683, 0.012),
}


def rated_tracks(stem: str, path: str) -> pd.DataFrame:
    """With the particle that gave each most hits as main_id and true_*, and as particle_id too if it matches;
    and with is_sound as docs/particles.md defines it."""
    owner = pd.read_csv(f"{stem}.truth.csv", index_col="hit_id").particle_id
    particles = pd.read_csv(f"{stem}.particles.csv", index_col="particle_id")
    particles["hits"] = owner.value_counts()
    tracks = pd.read_csv(path, index_col="track_id", dtype={"hit_ids": str})
    ids = np.array(" ".join(tracks.hit_ids).split(), int)
    owners = pd.DataFrame(
        {"track_id": tracks.index.repeat(tracks.n_hits), "particle_id": owner[ids].to_numpy()}
    )
    shares = (
        owners.value_counts().rename("shared").reset_index().drop_duplicates("track_id").set_index("track_id")
    )
    tracks = tracks.assign(main_id=shares.particle_id, main_hits=shares.shared)
    shares = shares[shares.shared > LEAST_PURITY * tracks.n_hits[shares.index]]
    shares = shares.assign(is_best=~shares.particle_id.duplicated())
    tracks = tracks.join(shares).join(particles.add_prefix("true_"), on="main_id")
    is_found = tracks.is_best.eq(True) & (2 * tracks.shared > tracks.true_hits.clip(upper=ONE_CROSSING_HITS))
    born_gev = np.hypot(tracks.true_px_gev, tracks.true_py_gev)
    error = np.minimum(abs(tracks.pt_gev / tracks.true_pt_gev - 1), abs(tracks.pt_gev / born_gev - 1))
    is_measured = (tracks.charge == tracks.true_charge) & (error < MOST_PT_ERROR)
    is_sound = is_found & is_measured & (tracks.n_hits >= LEAST_HITS)
    return tracks.assign(is_found=is_found, is_measured=is_measured, is_sound=is_sound)


def rated_v0s(tracks: pd.DataFrame, path: str) -> pd.DataFrame:
    """is_true: a decay, in its parent's mass window."""
    v0s = pd.read_csv(path)
    one, other = (tracks.loc[v0s[f"{sign}_track_id"]].reset_index() for sign in ("positive", "negative"))
    are_sisters = (one.true_origin == "decay") & (one.true_charge == 1) & (other.true_charge == -1)
    are_sisters &= one.particle_id.notna() & other.particle_id.notna()
    are_sisters &= (one.true_event_id == other.true_event_id) & (
        one.true_parent_g4_id == other.true_parent_g4_id
    )
    inside = pd.DataFrame(
        {name: abs(v0s[key] - mass) < half for name, (key, mass, half) in WINDOWS_GEV.items()}
    )
    is_own = pd.DataFrame({name: one.true_parent_species == name for name in WINDOWS_GEV})
    return v0s.assign(
        is_true=are_sisters & (inside & is_own).any(axis=1),
        is_in_window=inside.any(axis=1),
        apart_ns=one.t0_ns - other.t0_ns,
        is_shared=one.event_id != other.event_id,
    )
