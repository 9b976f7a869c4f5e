#!/usr/bin/env python3
"""Times every strategy while one setting at a time leaves its default, and writes CSV and a plot."""

import argparse
import sys
import tempfile
from pathlib import Path

import harness

SWEEPS = ["bunch_ns", "mhz", "eval", "search"]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = harness.make_parser(__doc__)
    harness.add_strategies(parser)
    harness.add_run_sizes(parser, hits=2 * 10**7, runs=3)
    harness.add_cpu_hits(parser, 4 * 10**6)
    values = harness.comma_list
    parser.add_argument("--sweeps", type=values, default=",".join(SWEEPS), help="the settings to vary")
    parser.add_argument("--bunch-ns", type=values, default="10000,30000,100000,300000,1000000", help="values")
    parser.add_argument("--mhz", type=values, default="1,2,5,10,20,40", help="values of the event rate")
    parser.add_argument("--eval", type=values, default="raster,all", help="values")
    parser.add_argument("--search", type=values, default="all,prompt,classic", help="values")
    parser.add_argument("--usual-mhz", default="20", help="the event rate of the other sweeps")
    parser.add_argument("--events", type=harness.count, default=2000, help="in each simulated sample")
    parser.add_argument("--beam-gev", default="1.5", help="the simulated beam's momentum")
    parser.add_argument("-B", "--field", default="1", help="in tesla")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/sweep.csv"), help="the CSV file")
    args, options = parser.parse_known_args()
    if not set(args.sweeps) <= set(SWEEPS):
        parser.error(f"--sweeps takes {', '.join(SWEEPS)}")
    return args, options


def simulated_sample(folder: Path, mhz: str, args: argparse.Namespace) -> Path:
    sample = folder / f"{mhz}.hits.csv"
    if not sample.exists():
        beam = ["--mhz", mhz, "--events", args.events, "--beam-gev", args.beam_gev, "-B", args.field]
        harness.run(harness.PROGRAM, "simulate", "-o", folder / mhz, *beam)
    return sample


def measure(sample: Path, settings: list[str], args: argparse.Namespace) -> list[harness.Row]:
    scores = harness.quality(sample, *settings)
    return [row | scores for row in harness.bench_strategies(sample, args, *settings)]


def main() -> None:
    args, options = parse_arguments()
    rows: list[harness.Row] = []
    with tempfile.TemporaryDirectory() as folder:
        for sweep in args.sweeps:
            for value in getattr(args, sweep):
                print(f"{sweep} = {value}", file=sys.stderr)
                sample = simulated_sample(Path(folder), value if sweep == "mhz" else args.usual_mhz, args)
                varied = [] if sweep == "mhz" else ["--" + sweep.replace("_", "-"), value]
                for row in measure(sample, ["-B", args.field, *options, *varied], args):
                    rows.append({"sweep": sweep, "value": value} | row | {"machine": harness.machine()})
                # After each point, so that a run that is cut short keeps what it has.
                harness.write_csv(args.output, rows)
    harness.print_provenance()
    harness.print_table(
        rows, ["sweep", "value", "strategy", "mhit_per_s", "realtime", "eff_primary", "ghosts"]
    )
    harness.plot_if_possible(args.output)


if __name__ == "__main__":
    main()
