# The golden cases and the form of their files, for the tests and for `update`.
# shellcheck disable=SC2034 # for the scripts that load this
GOLDEN_SAMPLES=(stream-20mhz stream-2mhz events-drift events-time)

# Prints what is kept of a tracks file: all of a small one, which makes a readable diff, or else a checksum.
golden_form() {
    if [ "$(wc -c <"$1")" -le 65000 ]; then
        cat "$1"
    else
        echo "$(($(wc -l <"$1") - 1)) tracks, sha256 $(sha256sum <"$1" | cut -d ' ' -f 1)"
    fi
}
