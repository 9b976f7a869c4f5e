"""Prints the facts of the C interface that compiled programs rely on, for test/stored/record."""

from tripletfinder.cdata import ffi, lib

GROWING = ("TfSettings", "TfHits", "TfTrack", "TfTracks", "TfTally")
# Counts and limits. Those that give an array its length show in its type.
MAY_CHANGE = (
    "TF_STRATEGIES",
    "TF_SEARCHES",
    "TF_TRACK_KINDS",
    "TF_MAX_",
    "TF_CROWD_NS",
    "TF_GPU_WORTHY_HITS",
)


def facts():
    """Each is (what, how). A later release must have them all."""
    for name in sorted(name for name in ffi.list_types()[0] if name.startswith("Tf")):
        ctype = ffi.typeof(name)
        if ctype.kind == "struct" and ctype.fields:
            yield f"{name} {'grows from' if name in GROWING else 'has'}", f"{ffi.sizeof(ctype)} bytes"
            for member, field in ctype.fields:
                yield f"{name}.{member}", f"{field.type.cname} at {field.offset}"
    for name in sorted(dir(lib)):
        if name.startswith("TF_") and not name.startswith(MAY_CHANGE):
            yield name, str(getattr(lib, name))
        elif name.startswith("tf_"):
            yield name, ffi.typeof(getattr(lib, name)).cname


def breaks(released, now):
    """What a program built against the release would stumble over."""
    found = [what for what, how in released.items() if now.get(what) != how and "grows from" not in what]
    for what in now.keys() - released.keys():
        struct, dot, _ = what.partition(".")
        size = released.get(f"{struct} grows from") or released.get(f"{struct} has")
        if dot and size and int(now[what].split()[-1]) < int(size.split()[0]):
            found.append(f"{what} lies in what was padding")
    return found


if __name__ == "__main__":
    print("\n".join(f"{what}: {how}" for what, how in facts()))
