"""What the bench scripts share: running the program, and printing what it measured."""

import argparse
import csv
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("TRIPLETFINDER", ROOT / "tripletfinder"))
DEFAULT_HITS = Path(os.path.relpath(ROOT / "data/stream-20mhz.hits.csv"))

Word = str | int | float | Path
Row = dict[str, str]

HEADINGS = {
    "mhit_per_s": "Mhit/s",
    "latency_ms": "latency, ms",
    "max_latency_ms": "longest, ms",
    "same_as_cpu": "same as CPU",
    "eff_primary": "primaries found, %",
    "ghosts": "ghosts, %",
}


def count(text: str) -> int:
    """Reads a count that may be written as 1e8."""
    value = int(float(text))
    if value < 1:
        raise ValueError(text)
    return value


def comma_list(text: str) -> list[str]:
    return text.split(",")


def make_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        epilog="Other options go to the finder, and follow the hit file if there is one.",
        allow_abbrev=False,
    )


def add_sample(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sample", metavar="HITS", type=Path, nargs="?", default=DEFAULT_HITS, help="a hit file"
    )


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[str]]:
    """Also returns the finder's options. The value of one of those is not the hit file."""
    words = sys.argv[1:]
    args, options = parser.parse_known_args(words)
    if options and args.sample in map(Path, words[words.index(options[0]) :]):
        return parser.parse_known_args([str(parser.get_default("sample")), *words])
    return args, options


def add_run_sizes(parser: argparse.ArgumentParser, hits: int, runs: int) -> None:
    parser.add_argument("--hits", type=count, default=hits, help="in each timed run")
    parser.add_argument("--runs", type=count, default=runs, help="of which the median counts")


def add_cpu_hits(parser: argparse.ArgumentParser, hits: int) -> None:
    parser.add_argument("--cpu-hits", type=count, default=hits, help="the most in a run on the CPU")


def hits_for(strategy: str, args: argparse.Namespace) -> int:
    return int(min(args.hits, args.cpu_hits) if strategy == "cpu" else args.hits)


def add_strategies(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--strategies", type=comma_list, help="with commas; all that can run if none")


def run(*command: Word, stdin: str | None = None) -> str:
    """Returns the command's output, or ends the script. Its standard error is ours."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, input=stdin, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if done.returncode:
        sys.exit(f"exit status {done.returncode} from: {shlex.join(words)}")
    return done.stdout


@cache
def info() -> str:
    return run(PROGRAM, "info")


def gpu_strategies() -> list[str]:
    return re.findall(r"^  (\w+) +yes$", info().split("\ncard 1:")[0], re.MULTILINE)


def device_memory_query() -> list[str]:
    """The command that prints the first card's use, in MiB."""
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return ["nvidia-smi", "-i", card, "--query-gpu=memory.used", "--format=csv,noheader,nounits"]


def cores() -> int:
    return int(info().split()[1])


def machine() -> str:
    card = re.search(r"^card 0: ([^,]+)", info(), re.MULTILINE)
    cpu = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{card[1] if card else 'No GPU'}; {cores()} cores of {cpu[1] if cpu else 'an unnamed CPU'}"


def bench(sample: Path, *options: Word, program: Path = PROGRAM) -> list[Row]:
    return list(csv.DictReader(run(program, "bench", *options, sample).splitlines()))


def bench_strategies(sample: Path, args: argparse.Namespace, *options: Word) -> list[Row]:
    """The GPU strategies share a process, and so the start of CUDA and the copies of the hits."""
    strategies = args.strategies or ["cpu", *gpu_strategies()]
    rows = []
    for group in ([s for s in strategies if s == "cpu"], [s for s in strategies if s != "cpu"]):
        if group:
            sizes: list[Word] = ["--hits", hits_for(group[0], args), "--runs", args.runs]
            rows += bench(sample, "-s", ",".join(group), *sizes, *options)
    return rows


def hit_count(sample: Path) -> int:
    return run(PROGRAM, "convert", "-q", sample, "-").count("\n") - 1


def quality(sample: Path, *options: Word) -> Row:
    """Scores one copy of STEM.hits.csv. The cells are empty if its truth does not lie beside it."""
    stem = str(sample).removesuffix(".hits.csv")
    scores = {}
    if Path(f"{stem}.truth.csv").exists():
        tracks = run(PROGRAM, "find", "-q", *options, sample)
        scores = json.loads(run(PROGRAM, "score", "--json", stem, "-", stdin=tracks))
    return {key: "" if scores.get(key) is None else str(scores[key]) for key in ("eff_primary", "ghosts")}


def print_provenance() -> None:
    print(f"{machine()}.\n\n```sh\n{shlex.join(['bench/' + Path(sys.argv[0]).name, *sys.argv[1:]])}\n```")


def print_table(rows: Sequence[Row], columns: Iterable[str] = ()) -> None:
    """Prints Markdown that also lines up as text, with the first column flush left."""
    keys = list(columns or rows[0])
    lines = [[HEADINGS.get(key, key) for key in keys], *([row.get(key, "") for key in keys] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print()
    for first, *others in lines:
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]), "|", flush=True)


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def plot_if_possible(csv_path: Path) -> None:
    try:
        import plot
    except ModuleNotFoundError as error:
        print(f"no plot without {error.name}; elsewhere, run: bench/plot.py {csv_path}", file=sys.stderr)
    else:
        plot.draw(csv_path)
