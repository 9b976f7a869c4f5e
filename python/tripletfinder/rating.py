"""Matches tracks to particles by the rules of `tripletfinder score`, and keeps each one's verdict."""

from dataclasses import dataclass

import numpy as np

from .cdata import Array
from .common import Error, warn
from .samples import Truth
from .tables import look_up
from .tracks import Tracks

LEAST_HITS = 6
LEAST_PURITY = 0.7
ONE_CROSSING_HITS = 30
LEAST_PRIMARY_PT_GEV = 0.1
RESOLUTION_QUANTILE = 0.68


def column_or_nan(table: Array, name: str) -> Array:
    return table[name].astype(float) if name in (table.dtype.names or ()) else np.full(len(table), np.nan)


@dataclass(frozen=True)
class Rating:
    """The first group of arrays has an item for each particle of the truth, the second for each track."""

    truth: Truth
    tracks: Tracks

    counts: Array  # has enough hits to be found
    primary: Array  # counts, and is a primary above 0.1 GeV/c
    secondary: Array  # counts, and is no primary
    found: Array
    best_track: Array  # a row of the tracks, or -1

    particle: Array  # the row of the particle that it matches, or -1
    is_best: Array
    is_clone: Array
    is_ghost: Array  # a track with too few hits is none of the three

    def shares(self) -> dict[str, tuple[Array, Array]]:
        """For each of score's shares, which items it holds for and which it is taken over."""
        return {
            "eff_primary": (self.found, self.primary),
            "eff_secondary": (self.found, self.secondary),
            "eff_all": (self.found, self.counts),
            "ghosts": (self.is_ghost, self.is_ghost | self.is_best),
            "clones": (self.is_clone, self.is_ghost | self.is_best | self.is_clone),
        }

    def found_primaries(self) -> tuple[Array, Array]:
        """Their rows in the particles, and their best tracks."""
        chosen = self.primary & self.found
        return self.truth.particles[chosen], self.tracks.table[self.best_track[chosen]]

    def residuals(self, name: str) -> Array:
        """Fitted less true, for each found primary: inf if the track lacks the value, NaN if the truth."""
        true, fitted = self.found_primaries()
        part = "t0_frac_ns" if name == "t0_ns" else name
        difference = column_or_nan(fitted, part) - column_or_nan(true, part)
        if name == "t0_ns" and np.isfinite(difference).any():
            difference += fitted[name] - true[name]
        if name == "phi_rad":
            difference = (difference + np.pi) % (2 * np.pi) - np.pi
        return np.where(np.isnan(difference) & ~np.isnan(column_or_nan(true, part)), np.inf, difference)

    def errors(self) -> dict[str, Array]:
        """The residuals in the units of the resolutions."""
        true, _ = self.found_primaries()
        slope, slope_error = column_or_nan(true, "tan_lambda"), self.residuals("tan_lambda")
        dip_error = np.where(np.isinf(slope_error), np.inf, np.arctan(slope + slope_error) - np.arctan(slope))
        return {
            "pt_pct": 100 * self.residuals("pt_gev") / column_or_nan(true, "pt_gev"),
            "lambda_mrad": 1000 * dip_error,
            "phi_mrad": 1000 * self.residuals("phi_rad"),
            **{name: self.residuals(name) for name in ("d0_cm", "z0_cm", "t0_ns")},
        }

    def totals(self) -> dict[str, float]:
        """Score's figures under its keys, and more resolutions; NaN where there is nothing to count."""
        shares = self.shares()
        totals = {"particles": int(self.counts.sum()), "tracks": int(shares["clones"][1].sum())}
        percent = {
            key: 100 * holds[over].mean() if over.any() else np.nan for key, (holds, over) in shares.items()
        }
        resolutions = {key: resolution(errors)[1] for key, errors in self.errors().items()}
        return totals | {key: float(value) for key, value in (percent | resolutions).items()}


def resolution(errors: Array) -> Array:
    """The 68th percentile of the absolute errors, between the bounds of its own 68% interval."""
    ordered = np.sort(np.abs(errors[~np.isnan(errors)]))
    count = len(ordered)
    if not count:
        return np.full(3, np.nan)
    spread = np.ceil(np.sqrt(count * RESOLUTION_QUANTILE * (1 - RESOLUTION_QUANTILE)))
    ranks = int(RESOLUTION_QUANTILE * count) + int(spread) * np.array([-1, 0, 1])
    values = ordered[np.clip(ranks, 0, count - 1)]
    return np.where(np.isfinite(values), values, np.nan)


def distinct_pairs(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """Each pair of small whole numbers once, and how often it came."""
    span = int(second.max(initial=0)) + 1
    pairs, counts = np.unique(first * span + second, return_counts=True)
    return pairs // span, pairs % span, counts


def rate(truth: Truth, tracks: Tracks) -> Rating:
    particles, track_count = truth.particles, len(tracks)
    owners = look_up(particles["particle_id"], truth.hits["particle_id"])
    if unlisted := np.count_nonzero(truth.hits["particle_id"][owners < 0]):
        warn(f"{unlisted} hits count as noise, since their particles are not listed")
    particle_hits = np.bincount(owners[owners >= 0], minlength=len(particles))
    hits = look_up(truth.hits["hit_id"], tracks.hit_ids)
    if (hits < 0).any():
        raise Error(f"hit {tracks.hit_ids[hits < 0][0]} of a track is not in the sample's truth")

    rows, hits, _ = distinct_pairs(np.repeat(np.arange(track_count), tracks["n_hits"]), hits)
    track_hits = np.bincount(rows, minlength=track_count)
    rows, givers, given = distinct_pairs(rows[owners[hits] >= 0], owners[hits][owners[hits] >= 0])
    matches = (given > LEAST_PURITY * track_hits[rows]) & (track_hits[rows] >= LEAST_HITS)
    rows, givers, given = rows[matches], givers[matches], given[matches]
    particle = np.full(track_count, -1)
    particle[rows] = givers

    order = np.lexsort((rows, -given, givers))
    best = order[np.unique(givers[order], return_index=True)[1]]
    best_track, best_hits = np.full(len(particles), -1), np.zeros(len(particles), np.int64)
    best_track[givers[best]], best_hits[givers[best]] = rows[best], given[best]
    is_best = np.isin(np.arange(track_count), rows[best])

    counts, is_primary = particle_hits >= LEAST_HITS, particles["primary"] != 0
    return Rating(
        truth,
        tracks,
        counts=counts,
        primary=counts & is_primary & (column_or_nan(particles, "pt_gev") > LEAST_PRIMARY_PT_GEV),
        secondary=counts & ~is_primary,
        found=counts & (2 * best_hits > np.minimum(particle_hits, ONE_CROSSING_HITS)),
        best_track=best_track,
        particle=particle,
        is_best=is_best,
        is_clone=(particle >= 0) & ~is_best,
        is_ghost=(particle < 0) & (track_hits >= LEAST_HITS),
    )
