"""The command: the compiled program, with ROOT, Parquet and TrackML around it, and two commands more.

Modules that need NumPy are imported where they are used, so that a plain command starts quickly.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NoReturn

from .common import EXIT_FAILED, EXIT_USAGE, PROGRAM, Error, input_format, need, staged
from .translation import Translation

MORE_HELP = """
With the Python package:
  plot      draw efficiency, ghosts, clones, resolutions and pulls
  import    write a PandaRoot or TrackML sample, with its truth, as CSV
Hits and tracks may be ROOT or Parquet files, and hits a TrackML folder, for which find takes
--trackml-out FILE. score and plot take the truth from such a folder, or from X_digi.root and X_sim.root.
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_USAGE, f"tripletfinder: {message} (see '{self.prog} --help')\n")


def sample_parser(command: str, description: str, examples: str) -> Parser:
    parser = Parser(
        prog=f"tripletfinder {command}",
        description=description,
        epilog=f"examples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--sim", metavar="FILE", help="PandaRoot's sim file (default: X_sim.root for X_digi.root)"
    )
    parser.add_argument(
        "-B",
        "--field",
        type=float,
        default=2,
        metavar="TESLA",
        help="of a ROOT or TrackML sample (default 2)",
    )
    return parser


def command_plot(words: list[str]) -> int:
    parser = sample_parser(
        "plot",
        "Draws how well tracks match the truth, by the rules of score. Several runs lie over each other.",
        "  tripletfinder plot run tracks.csv -o report.pdf\n"
        "  tripletfinder plot run all.csv prompt.csv --only efficiency -o efficiency.png\n"
        "  tripletfinder plot slow slow.csv --versus fast fast.csv --labels '2 MHz,20 MHz' -o rates.svg",
    )
    parser.add_argument("sample", help="simulate's STEM, PandaRoot's digi file, or a TrackML folder")
    parser.add_argument("tracks", nargs="+", help="CSV, .npy, ROOT or Parquet")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help=".pdf, .png or .svg")
    parser.add_argument(
        "--versus",
        nargs=2,
        action="append",
        default=[],
        metavar=("SAMPLE", "TRACKS"),
        help="a run on another sample",
    )
    parser.add_argument("--labels", metavar="A,B", help="the runs' names (default: their files')")
    parser.add_argument("--only", metavar="PART,..", help="efficiency, ghosts, clones, resolutions or pulls")
    options = parser.parse_intermixed_args(words)

    from .plots import COLOURS, PARTS, plot
    from .rating import rate
    from .samples import read_truth
    from .tracks import read_tracks

    runs = [(options.sample, path) for path in options.tracks] + options.versus
    labels = options.labels.split(",") if options.labels else [path for _, path in runs]
    parts = options.only.split(",") if options.only else list(PARTS)
    form = Path(options.output).suffix.lower()[1:]
    if len(set(labels)) != len(runs) or len(labels) != len(runs) or len(runs) > len(COLOURS):
        parser.error(f"each run needs a label of its own, and there can be up to {len(COLOURS)}")
    if not set(parts) <= set(PARTS):
        parser.error(f"--only takes {', '.join(PARTS)}, not '{options.only}'")
    if form not in ("pdf", "png", "svg"):
        parser.error(f"the output must end in .pdf, .png or .svg, not '{options.output}'")
    need("matplotlib")
    truths = {
        sample: read_truth(
            sample, sim=options.sim if sample == options.sample else None, field_tesla=options.field
        )
        for sample in dict(runs)
    }
    ratings = {
        label: rate(truths[sample], read_tracks(path))
        for label, (sample, path) in zip(labels, runs, strict=True)
    }
    with staged(options.output, [path for _, path in runs]) as hidden:
        plot(ratings, parts).savefig(hidden, format=form)
    return 0


def command_import(words: list[str]) -> int:
    parser = sample_parser(
        "import",
        "Writes a sample as simulate would: STEM.hits.csv, STEM.truth.csv and STEM.particles.csv.",
        "  tripletfinder import -B 0 muons_digi.root -o muons\n  tripletfinder import data_all/ -o run",
    )
    parser.add_argument("sample", help="PandaRoot's digi file, or a TrackML folder")
    parser.add_argument("-o", "--output", required=True, metavar="STEM")
    options = parser.parse_args(words)
    if input_format(options.sample) not in ("root", "trackml"):
        raise Error(f"{options.sample} is no ROOT file and no folder")

    from .samples import read_truth, root_pair

    truth = read_truth(options.sample, sim=options.sim, field_tesla=options.field)
    hits = options.sample if os.path.isdir(options.sample) else root_pair(options.sample, options.sim)[0]
    status = Translation(["convert", "-q", os.path.abspath(hits), f"{options.output}.hits.csv"]).run()
    if not status:
        truth.save(options.output)
    return status


def run(words: list[str]) -> int:
    own = {"plot": command_plot, "import": command_import}
    if words and words[0] in own:
        return own[words[0]](words[1:])
    if words in (["-h"], ["--help"]):
        status = subprocess.run([PROGRAM, *words], check=False).returncode
        print(MORE_HELP, end="", flush=True)
        return status
    translation = Translation(words)
    if translation.is_needed():
        return translation.run()
    os.execv(PROGRAM, ["tripletfinder", *words])


class Stopped(BaseException):
    """A signal, on its way out through every clean-up."""


def stop(number: int, _: object) -> NoReturn:
    raise Stopped(number)


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    warnings.formatwarning = lambda message, *_, **__: f"tripletfinder: warning: {message}\n"
    try:
        sys.exit(run(sys.argv[1:]))
    except (Error, OSError, MemoryError) as error:
        print(f"tripletfinder: {str(error) or 'out of memory'}", file=sys.stderr)
    except Stopped as stopped:
        with contextlib.suppress(OSError):
            print(f"tripletfinder: stopped by {signal.Signals(stopped.args[0]).name}", file=sys.stderr)
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
    sys.exit(EXIT_FAILED)
