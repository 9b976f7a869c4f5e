"""The command: the compiled program, with ROOT, Parquet and TrackML around it, and two commands more.

Modules that need NumPy are imported where they are used, so that a plain command starts quickly.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .common import FOREIGN, PROGRAM, Error, check_output, input_format, need, output_format, staged

EXIT_FAILED, EXIT_USAGE, EXIT_SKIPPED = 1, 2, 3
TRACKML_OUT = "--trackml-out"
WITHOUT_TABLES = {"simulate", "bench", "tune", "geometry", "calibrate", "display", "--report", "--dump-graph"}
SMALL_TABLES = ("-g", "--geometry", "--status", "--drift", "--events")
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


def run_program(words: list[str]) -> int:
    with subprocess.Popen([PROGRAM, *words], close_fds=False) as child:
        try:
            return child.wait()
        except BaseException:
            child.terminate()  # so that it removes its unfinished files
            child.wait()
            raise


def is_output_option(word: str) -> bool:
    return word in ("-o", "--output", "--report", "--dump-graph") or (
        word.startswith("--") and word.endswith("-out")
    )


def split_options(words: list[str]) -> list[str]:
    """Makes the value of each option that names a table a word of its own."""
    split: list[str] = []
    for word in words:
        option, equals, value = word.partition("=")
        if equals and (is_output_option(option) or option in (*SMALL_TABLES, "--truth")):
            split += [option, value]
        elif word.startswith("-qo"):
            split += ["-q", *split_options([word.replace("q", "", 1)])]
        else:
            split += ["-o", word[2:]] if word.startswith("-o") and word != "-o" else [word]
    return split


class Translation:
    """A command line whose foreign files are replaced by temporary ones that the compiled program knows.

    Files are told by their content and extension, so that every option of the program works with them.
    """

    def __init__(self, words: list[str]) -> None:
        self.words = words = split_options(words)
        self.command = words[0] if words else ""
        self.outputs = {
            place: words[place - 1] for place in range(1, len(words)) if is_output_option(words[place - 1])
        }
        if self.command == "convert":
            valued = ("--repeat", "--to", "--columns", "-j", "--threads")
            files = [i for i in range(1, len(words)) if words[i - 1] not in valued and words[i][:1] != "-"]
            self.outputs = dict.fromkeys(files[1:], "-o")
        others = [place for place in range(len(words)) if place not in self.outputs]
        self.inputs = [words[place] for place in others]
        self.foreign_inputs = [place for place in others if self.is_foreign(place)]
        self.foreign_outputs = [
            place
            for place, option in self.outputs.items()
            if output_format(words[place]) in FOREIGN and option != TRACKML_OUT
        ]
        self.last_steps: list[Callable[[], object]] = []

    def is_foreign(self, place: int) -> bool:
        word = self.words[place]
        if os.path.isdir(word):  # one may well share its name with a command, a value or a stem
            return any(Path(word).glob("event*-hits.csv*")) and not os.path.exists(f"{word}.truth.csv")
        return input_format(word) in FOREIGN

    def is_needed(self) -> bool:
        return bool(self.foreign_inputs or self.foreign_outputs or TRACKML_OUT in self.outputs.values())

    def stand_in(self, place: int, suffix: str) -> str:
        """Keeps the file's name, which the program's messages then show."""
        folder = Path(self.scratch, str(place))
        folder.mkdir()
        self.words[place] = str(folder / (Path(self.words[place]).absolute().name + suffix))
        return self.words[place]

    def translate_input(self, place: int) -> None:
        from .hits import foreign_batches, read_foreign
        from .samples import read_truth
        from .tables import write_csv, write_npy
        from .tracks import holds_tracks, read_tracks

        path = self.words[place]
        if self.words[place - 1] in SMALL_TABLES:
            with open(self.stand_in(place, ".csv"), "wb") as file:
                write_csv(file, read_foreign(path))
        elif holds_tracks(path):
            read_tracks(path).save(self.stand_in(place, ".csv" if self.command == "score" else ".npy"))
        elif self.command == "score" or self.words[place - 1] == "--truth":
            read_truth(path).save(self.stand_in(place, ""))
        else:
            with open(self.stand_in(place, ".npy"), "wb") as file:
                write_npy(file, foreign_batches(path))

    def translate_output(self, place: int) -> None:
        import numpy as np

        from .tracks import write_foreign

        path = self.words[place]
        need("uproot" if output_format(path) == "root" else "pyarrow")
        for word in {self.command, self.outputs[place]} & WITHOUT_TABLES:
            raise Error(f"cannot write {path}: {word} writes neither ROOT nor Parquet")
        table = self.stand_in(place, ".npy")
        lists = Path(table).with_suffix(".hit_ids.npy")
        name = {"--events-out": "events", "--v0-out": "v0s"}.get(self.outputs[place], "hits")

        def write() -> None:
            hit_ids = np.load(lists, mmap_mode="r") if lists.exists() else None
            write_foreign(path, name if hit_ids is None else "tracks", np.load(table, mmap_mode="r"), hit_ids)

        self.last_steps.append(write)

    def plan_trackml_table(self, place: int, folders: list[str]) -> None:
        from .trackml import write_trackml
        from .tracks import read_tracks

        if len(folders) != 1:
            raise Error(f"{TRACKML_OUT} goes with hits from a TrackML folder")
        path, named = (
            self.words[place],
            [i for i, option in self.outputs.items() if option in ("-o", "--output")],
        )
        tracks = self.words[named[-1]] if named else "-"
        self.words[place - 1] = "-o"
        if tracks == "-" or (os.path.exists(tracks) and not os.path.isfile(tracks)):
            destination, tracks = tracks, f"{self.scratch}/tracks.csv"
            self.last_steps.append(lambda: copy_out(tracks, destination))
        for index in [*named, place]:
            self.words[index] = tracks
        self.last_steps.append(lambda: write_trackml(path, folders[0], read_tracks(tracks)))

    def run(self) -> int:
        folders = [self.words[place] for place in self.foreign_inputs if os.path.isdir(self.words[place])]
        targets = [self.words[place] for place in self.outputs if self.words[place] != "-"]
        for path in targets:
            check_output(path, self.inputs)
        if len(set(map(os.path.realpath, targets))) < len(targets):
            raise Error("two outputs have the same name")
        with tempfile.TemporaryDirectory(prefix="tripletfinder-") as self.scratch:
            for place in self.foreign_outputs:
                self.translate_output(place)
            for place in self.foreign_inputs:
                self.translate_input(place)
            for place in (place for place, option in self.outputs.items() if option == TRACKML_OUT):
                self.plan_trackml_table(place, folders)
            status = run_program(self.words)
            for step in self.last_steps if status in (0, EXIT_SKIPPED) else ():
                step()
        return status if status >= 0 else 128 - status


def copy_out(source: str, destination: str) -> None:
    with open(source, "rb") as file, open(os.dup(1) if destination == "-" else destination, "wb") as out:
        shutil.copyfileobj(file, out)


def run(words: list[str]) -> int:
    own = {"plot": command_plot, "import": command_import}
    if words and words[0] in own:
        return own[words[0]](words[1:])
    if words in (["-h"], ["--help"]):
        status = run_program(words)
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
