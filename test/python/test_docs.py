import re
import shlex
from pathlib import Path

import matplotlib.pyplot  # noqa: F401 - once, for all the forked commands
import numpy as np
import pandas  # noqa: F401
import pytest
import uproot  # noqa: F401

import tripletfinder as tf
from support import ROOT, checked, command


def examples_in(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def run_examples(examples, variables):
    for language, code in examples:
        if language == "sh":
            for program, *words in (shlex.split(line, comments=True) for line in code.splitlines()):
                command(*words) if program == "tripletfinder" else checked([program, *words], 0)
        elif language == "python":
            exec(code, variables)


@pytest.mark.parametrize(
    ("page", "products"),
    [
        ("tutorial.md", ["run.html", "report.pdf", "health.pdf", "pt.png", "good.root", "tracks.root"]),
        ("python.md", ["prompt.root", "report.pdf", "efficiency.svg", "mine.png", "peaks.png"]),
    ],
)
def test_the_pages_examples_run(page, products):
    variables = {}
    run_examples(examples_in(page), variables)
    assert len(variables["tracks"]) > 100
    assert all(Path(name).stat().st_size > 1000 for name in products)


def test_another_chamber_gives_its_tracks():
    run_examples(examples_in("own-tracker.md"), {})
    for name in ("tracks.csv", "tracks.root"):
        totals = tf.rate(tf.read_truth("trial"), name).totals()
        assert totals["eff_primary"] > 96 and totals["ghosts"] < 3


def test_the_parameters_for_acts_keep_the_momentum_and_its_error():
    run_examples(examples_in("acts.md")[:-1], page := {})
    tracks, (*_, theta, q_over_p, _) = page["tracks"], page["bound"].T
    assert len(tracks) > 50
    np.testing.assert_allclose(np.sin(theta) / q_over_p, tracks["charge"] * tracks["pt_gev"], rtol=1e-4)
    slopes = np.column_stack([np.cos(theta) / q_over_p, -np.sin(theta) / q_over_p**2])
    variances = np.einsum("ni,nij,nj->n", slopes, page["bound_covariance"][:, 3:5, 3:5], slopes)
    np.testing.assert_allclose(np.sqrt(variances), tracks["sigma_pt_gev"], rtol=1e-3)


def test_acts_carries_the_tracks_to_their_hits():
    pytest.importorskip("acts")
    run_examples(examples_in("acts.md"), page := {})
    assert len(page["misses_cm"]) > 30
    assert np.median(np.abs(page["misses_cm"])) < 0.002


@pytest.mark.parametrize("words", [["plot"], ["import"], []])
def test_the_man_page_has_the_packages_options(words):
    page = (ROOT / "cli" / "tripletfinder.1.in").read_text().replace(r"\-", "-")
    options = set(re.findall(r"--[a-z-]+", command(*words, "--help").stdout.split("With the Python")[-1]))
    assert options
    assert [word for word in [*words, *options] if word not in page] == []


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs" / "python.md").read_text()
    assert [name for name in tf.Settings.__annotations__ if f"`{name}`" not in manual] == []
