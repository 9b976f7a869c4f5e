# Loaded by every test file: the program under test, the folders, and a scratch working directory.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/.." && pwd)
export ROOT
export TRIPLETFINDER=${TRIPLETFINDER:-$ROOT/tripletfinder}
export UNIT_TESTS=${UNIT_TESTS:-$ROOT/build/test/unit}
export DATA=$ROOT/data
# Outside samples and the reference scorer; they are not part of the project.
export SHARED=${SHARED:-$ROOT/../shared}
# Empty means no tuning file, so that the user's is neither read nor replaced.
export TRIPLETFINDER_TUNING=

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

need_shared() {
    [ -d "$SHARED/pandaroot" ] || skip "the PandaRoot samples are not in $SHARED"
}

# Signals the latest background job, which reads from descriptor 5 and has its standard error in `message`.
stop_with() {
    local code=0
    kill -s "$1" $!
    wait $! || code=$?
    exec 5>&-
    [ "$(kill -l "$code")" = "$1" ]
    [[ $(cat message) == "tripletfinder: "*" before the output was complete" ]]
}
