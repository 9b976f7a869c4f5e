# Made-up chambers of rings, for the tests and the benchmarks.

# Prints a tube table. $1 has a letter for each layer: A is axial, and U and V lean by $4 either way. The first
# layer lies at $2 cm, and each is $3 cm deep. The wires run from $5 to $6 cm in z. $7 is 1 for open cells, or
# the share of the pitch that straws fill. With $8, each layer has that many wires.
ring_table() {
    awk -v views="$1" -v first="$2" -v depth="$3" -v lean="$4" -v back="$5" -v front="$6" -v fill="$7" \
        -v wires="${8:-0}" -v OFS=, -v OFMT=%.9g 'BEGIN {
        print "tube_id,layer,sector,x_cm,y_cm,z_cm,dx,dy,dz,half_length_cm,cell_radius_cm"
        pi = atan2(0, -1)
        for (layer = 0; layer < length(views); layer++) {
            r = first + depth * layer
            if (layer % 4 == 0) count = wires ? wires : int(2 * pi * (r + 1.5 * depth) / depth)
            slope = lean * (index("VAU", substr(views, layer + 1, 1)) - 2)
            for (wire = 0; wire < count; wire++) {
                phi = (wire + layer % 2 / 2) * 2 * pi / count
                print ++id, layer, 0, r * cos(phi), r * sin(phi), (back + front) / 2, -slope * sin(phi),
                    slope * cos(phi), 1, (front - back) / 2 * sqrt(1 + slope ^ 2), fill * r * sin(pi / count)
            }
        }
    }'
}

# $1, $2 times over.
repeated() {
    local turn
    for ((turn = 0; turn < $2; turn++)); do printf %s "$1"; done
}
