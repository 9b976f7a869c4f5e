#!/usr/bin/env python3
"""Shows side by side every strategy, the other searches, the CPU on all cores and the bare copy."""

from pathlib import Path

import harness


def main() -> None:
    parser = harness.make_parser(__doc__)
    harness.add_sample(parser)
    harness.add_strategies(parser)
    harness.add_run_sizes(parser, hits=10**8, runs=5)
    harness.add_cpu_hits(parser, 2 * 10**7)
    parser.add_argument("-o", "--output", type=Path, help="a CSV file for the table, with a plot beside it")
    args, options = harness.parse(parser)
    gpus = [s for s in args.strategies or harness.gpu_strategies() if s != "cpu"]

    def measure(strategy: str, search: str, *bench_options: str) -> list[harness.Row]:
        settings = ["-s", strategy, "--search", search, *options]
        sizes: list[harness.Word] = ["--hits", harness.hits_for(strategy, args), "--runs", args.runs]
        timed, *others = harness.bench(args.sample, *settings, *sizes, *bench_options)
        return [timed | {"search": search} | harness.quality(args.sample, *settings), *others]

    rows = measure("cpu", "prompt")
    for strategy in gpus:
        rows += measure(strategy, "prompt", *(["--bare-copy"] if strategy == gpus[-1] else []))
    rows += measure("cpu", "all") + measure("cpu", "classic")
    if gpus:
        finders = [row for row in rows if row["strategy"] in gpus]
        fastest = max(finders, key=lambda row: float(row["mhit_per_s"]))["strategy"]
        rows += measure(fastest, "all") + measure(fastest, "classic")

    harness.print_provenance()
    speeds = ["hits", "mhit_per_s", "realtime", "latency_ms", "max_latency_ms"]
    harness.print_table(rows, ["strategy", "search", *speeds, "eff_primary", "ghosts"])
    if args.output:
        harness.write_csv(args.output, [row | {"machine": harness.machine()} for row in rows])
        harness.plot_if_possible(args.output)


if __name__ == "__main__":
    main()
