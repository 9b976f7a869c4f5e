import re
import sys
from pathlib import Path

import pytest

import tripletfinder as tf
from support import ENVIRONMENT, ROOT, checked

COMMAND = f'set -e\ntripletfinder() {{ "{sys.executable}" -m tripletfinder "$@"; }}\n'


@pytest.mark.parametrize(
    ("page", "products"),
    [
        ("tutorial.md", ["report.pdf", "pt.png", "good.root", "tracks.root"]),
        ("python.md", ["tracks.parquet", "report.pdf", "efficiency.svg", "mine.png"]),
    ],
)
def test_the_pages_examples_run(page, products, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    variables = {}
    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S
    ):
        if language == "sh":
            checked(["bash", "-c", COMMAND + code], 0, env=ENVIRONMENT)
        elif language == "python":
            exec(code, variables)
    assert len(variables["tracks"]) > 100
    assert all(Path(name).stat().st_size > 1000 for name in products)


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs" / "python.md").read_text()
    assert [name for name in tf.Settings.__annotations__ if f"`{name}`" not in manual] == []
