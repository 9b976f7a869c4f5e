#!/usr/bin/env python3
"""Prints the pulls of found primaries above 100 MeV/c: (fitted - true) / sigma, as CSV.

TRACKS is a CSV file from `find --covariance`. The mean and the width (the standard deviation) are of the
pulls within 5; `beyond_pct` is the share of the others.
"""

import argparse
import csv
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

Row = dict[str, str]
PARAMETERS = ("t0_ns", "pt_gev", "phi_rad", "tan_lambda", "d0_cm", "z0_cm")
LEAST_PT_GEV = 0.1
LEAST_PURITY = 0.8
LIMIT = 5


def rows(path: str) -> Iterator[Row]:
    with Path(path).open(newline="") as file:
        yield from csv.DictReader(file)


def found_primaries(stem: str, tracks_path: str) -> Iterator[tuple[Row, Row]]:
    """Each with the pure track that has most of its hits."""
    owners = {row["hit_id"]: row["particle_id"] for row in rows(f"{stem}.truth.csv")}
    best: dict[str, tuple[int, Row]] = {}
    for track in rows(tracks_path):
        hits = track["hit_ids"].split()
        [(owner, count)] = Counter(owners[hit] for hit in hits).most_common(1)
        if count >= LEAST_PURITY * len(hits) and count > best.get(owner, (0, track))[0]:
            best[owner] = count, track
    for particle in rows(f"{stem}.particles.csv"):
        if (
            particle["primary"] == "1"
            and float(particle["pt_gev"]) > LEAST_PT_GEV
            and particle["particle_id"] in best
        ):
            yield best[particle["particle_id"]][1], particle


def pulls(track: Row, particle: Row) -> Iterator[tuple[str, float]]:
    for name in PARAMETERS:
        if track[f"sigma_{name}"]:
            error = float(track[name]) - float(particle[name])
            yield (
                name,
                (math.remainder(error, math.tau) if name == "phi_rad" else error)
                / float(track[f"sigma_{name}"]),
            )
    for name in ("d0", "z0"):
        if track[f"free_{name}_cm"]:
            error = float(track[f"free_{name}_cm"]) - float(particle[f"{name}_cm"])
            yield f"free_{name}_cm", error / math.sqrt(float(track[f"free_cov_{name}_{name}"]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stem", help="as given to `simulate -o`")
    parser.add_argument("tracks")
    parser.add_argument(
        "--pt-edges", type=float, nargs="+", default=[], metavar="GEV", help="splits the table there"
    )
    arguments = parser.parse_args()
    pairs = list(found_primaries(arguments.stem, arguments.tracks))
    print("pt_from_gev,pt_to_gev,parameter,tracks,mean,width,beyond_pct")
    for low, high in pairwise([LEAST_PT_GEV, *arguments.pt_edges, math.inf]):
        by_name = defaultdict(list)
        for track, particle in pairs:
            if low < float(particle["pt_gev"]) <= high:
                for name, pull in pulls(track, particle):
                    by_name[name].append(pull)
        for name, values in sorted(by_name.items()):
            if core := [value for value in values if abs(value) < LIMIT]:
                mean, width, beyond = (
                    statistics.fmean(core),
                    statistics.pstdev(core),
                    1 - len(core) / len(values),
                )
                print(f"{low},{high},{name},{len(values)},{mean:.3f},{width:.3f},{100 * beyond:.1f}")


if __name__ == "__main__":
    main()
