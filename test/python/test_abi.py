import pytest

from abi import breaks, facts
from support import ROOT
from tripletfinder.cdata import ffi


@pytest.mark.skipif(ffi.sizeof("void *") != 8, reason="the record is of 64-bit machines")
def test_the_recorded_interface_still_holds():
    released = dict(line.split(": ") for line in (ROOT / "test" / "abi.txt").read_text().splitlines())
    assert "tf_create" in released
    assert breaks(released, dict(facts())) == [], "see Later releases in docs/library.md"


def test_only_growth_at_the_end_passes():
    old = {
        "A grows from": "16 bytes",
        "A.a": "double at 0",
        "A.b": "int at 8",
        "B has": "4 bytes",
        "f": "int()",
    }
    assert breaks(old, old | {"A grows from": "24 bytes", "A.c": "double at 16", "C.a": "int at 0"}) == []
    assert breaks(old, old | {"A.c": "int at 12"}) == ["A.c lies in what was padding"]
    assert breaks(old, old | {"A.b": "int at 16", "B has": "8 bytes", "f": "long()"}) == ["A.b", "B has", "f"]
