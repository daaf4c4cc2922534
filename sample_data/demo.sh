#!/bin/sh
# A demonstration of rrw on the sample library. Run it with `make demo`.
set -eu
cd "$(dirname "$0")/library"
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
export RRW_DB="$temporary_directory/rrw.db"

# Print a caption and a command, then run the command.
run_step() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2" 2>&1
}

run_step "Build from five weeks of loans." 'rrw build-graph week-[1-5].csv'
run_step "Run the walks." 'rrw walk'
run_step "Add titles and subjects." 'rrw annotate catalogue.csv'
run_step "Find a book." 'rrw search "origin of species" -q'
run_step "What else do its readers borrow?" 'rrw recommend b085 -n 6 -q'
run_step "A new week arrives, with four new books." 'rrw update week-6.csv --strategy incremental'
run_step "The list now includes that week." 'rrw recommend b085 -n 6 -q'
run_step "Groups computed from the loans alone." 'rrw cluster --describe -q'
run_step "The group of The Time Machine." 'rrw cluster b013 -q'
run_step "Subjects for two books that have none." 'rrw keywords b006 b054 -n 1 -q'

rrw build-graph week-*.csv --db "$temporary_directory/rebuilt.db" -q
rrw walk --db "$temporary_directory/rebuilt.db" -q
rrw export walks --db "$temporary_directory/rebuilt.db" -q > "$temporary_directory/rebuilt.tsv"
rrw export walks -q | cmp - "$temporary_directory/rebuilt.tsv"
printf '\n# The updated walks are byte for byte those of one build from all six weeks.\n'
