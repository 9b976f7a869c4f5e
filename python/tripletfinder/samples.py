"""A sample's truth, from simulate's files, from PandaRoot or from a TrackML folder."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import rootfiles, trackml
from .cdata import GEV_PER_TESLA_CM, Array
from .common import Error, FilePath, input_format, staged
from .tables import Columns, check_unique, columns_of, read_csv, records, write_csv

HELIX = ("pt_gev", "tan_lambda", "phi_rad", "d0_cm", "z0_cm")
VERTEX = ("vertex_x_cm", "vertex_y_cm", "vertex_z_cm")


@dataclass(frozen=True)
class Truth:
    """Structured arrays with the columns of STEM.truth.csv and the numeric ones of STEM.particles.csv."""

    hits: Array
    particles: Array

    def save(self, stem: FilePath) -> None:
        """Writes STEM.truth.csv and STEM.particles.csv, as `tripletfinder score` reads them."""
        particles = columns_of(self.particles)
        if "charge" in particles:
            particles["charge"] = np.nan_to_num(particles["charge"]).astype(np.int64)
        with contextlib.ExitStack() as stack:
            for part, table in (("truth", columns_of(self.hits)), ("particles", particles)):
                with open(stack.enter_context(staged(f"{stem}.{part}.csv")), "wb") as file:
                    write_csv(file, table)


def helices(born: Columns, field_tesla: float) -> Columns:
    """From the vertex and the momentum there to the closest approach to the beam line."""
    x, y, z, px, py, pz = (born[name].astype(float) for name in ("vx", "vy", "vz", "px", "py", "pz"))
    pt, phi = np.hypot(px, py), np.arctan2(py, px)
    along, across = x * np.cos(phi) + y * np.sin(phi), y * np.cos(phi) - x * np.sin(phi)
    with np.errstate(divide="ignore", invalid="ignore"):
        curvature = -born["charge"] * GEV_PER_TESLA_CM * field_tesla / pt
        turn = np.arctan2(curvature * along, 1 + curvature * across)
        path_cm = np.where(curvature == 0, along, turn / curvature)
        d0 = (2 * across + curvature * (x * x + y * y)) / (
            1 + np.hypot(curvature * along, 1 + curvature * across)
        )
        tan_lambda = np.where(pt > 0, pz / pt, np.nan)
        values = (pt, tan_lambda, np.angle(np.exp(1j * (phi - turn))), d0, z - path_cm * tan_lambda, x, y, z)
    kept = {name: born[name].astype(np.int64) for name in ("particle_id", "event_id", "primary", "charge")}
    return kept | dict(zip(HELIX + VERTEX, values, strict=True))


def root_pair(path: FilePath, sim: FilePath | None) -> tuple[FilePath, FilePath]:
    """The digi and the sim file, from either."""
    if sim is not None:
        return path, sim
    for own, other in (("digi", "sim"), ("sim", "digi")):
        before, found, after = Path(path).name.rpartition(own)
        partner = Path(path).with_name(before + other + after)
        if found and partner.exists():
            return (path, partner) if own == "digi" else (partner, path)
    raise Error(f"{path}: truth needs a digi file and its sim file, named as X_digi.root and X_sim.root")


def read_truth(sample: FilePath, *, sim: FilePath | None = None, field_tesla: float = 2) -> Truth:
    """Reads the truth of a sample: simulate's STEM, a TrackML folder, or PandaRoot's digi file.

    The sim file is X_sim.root beside X_digi.root, unless `sim` names it. PandaRoot and TrackML give momenta
    at the vertex, from which phi_rad, d0_cm and z0_cm follow in the given field.
    """
    kind = "csv" if os.path.exists(f"{sample}.truth.csv") else input_format(sample)
    if kind in ("root", "trackml"):
        hits, born = (
            rootfiles.read_truth(*root_pair(sample, sim)) if kind == "root" else trackml.read_truth(sample)
        )
        return Truth(records(hits), records(helices(born, field_tesla)))
    hits = read_csv(f"{sample}.truth.csv", hit_id="integer", particle_id="integer")
    particles = read_csv(
        f"{sample}.particles.csv",
        particle_id="integer",
        event_id="integer?",
        primary="integer",
        t0_ns="time?",
        **dict.fromkeys(("charge", *HELIX, *VERTEX), "number?"),
    )
    check_unique(hits["hit_id"], "hit_id", f"{sample}.truth.csv")
    check_unique(particles["particle_id"], "particle_id", f"{sample}.particles.csv")
    return Truth(records(hits), records(particles))
