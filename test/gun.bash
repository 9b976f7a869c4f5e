# Shoots single particles, and holds their tracks against them.
# shellcheck disable=SC2016 # the quoted text is awk

# shoot FIELD OPTION...: one particle an event, with nothing but its flight time in the way.
shoot() {
    simulate_sample -B "$1" --events 300 --by-event time --ideal --with flight-time --tan-lambda -0.3:1.2 "${@:2}"
    find_tracks -B "$1" --search "${SEARCH:-prompt}" -o tracks.csv s.hits.csv
}

# holds PERCENT CONDITION [SELECTION]: that share of the selected particles has a longest track that meets
# the condition. Both are awk expressions over the names below.
holds() {
    awk -F, -v wanted="$1" '
        function abs(x) { return x < 0 ? -x : x }
        FNR == 1 { next }
        FILENAME ~ /hits/ { hits_of[$2]++; next }
        FILENAME ~ /tracks/ { tracks_of[$2]++; if ($12 > most[$2]) { most[$2] = $12; longest[$2] = $0 }; next }
        {
            split(longest[$2], track)
            hits = hits_of[$2]; tracks = tracks_of[$2]; found_hits = track[12]; phi = $8
            charge = track[4]; right_charge = charge == $4; pt = track[5]; pt_off = abs(pt / $5 - 1)
            phi_off = abs(atan2(sin(track[6] - phi), cos(track[6] - phi)))
            has_z = track[7] != ""; slope_off = abs(track[7] - $6); t0_off = abs(track[3] - $7)
            d0_off = abs(track[8] - $9); z0_off = abs(track[9] - $10)
            kind = track[13]; d0_size_off = abs(abs(track[8]) - abs($9))
            sigma_pt = track[15]; sigma_z0 = track[19]
            if (!('"${3:-1}"')) next
            selected++
            if (tracks && ('"$2"')) good++
            else if (shown++ < 5) print "shot " $0 " with " hits " hits\n got " longest[$2]
        }
        END { print good " of " selected; exit !(selected >= 100 && 100 * good >= wanted * selected) }
    ' s.hits.csv tracks.csv s.particles.csv
}
