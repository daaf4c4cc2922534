#!/bin/sh
# Apply the exports in inbox/, expire pairs older than two years, and refresh a backup.
# It prints nothing unless something is wrong.
#
#     15 3 * * 1  /srv/rrw/weekly.sh /srv/rrw
set -eu
cd "$1"

set -- inbox/*.csv
if [ ! -e "$1" ]; then
    echo "no export arrived in $PWD/inbox" >&2
    exit 1
fi

# If this job is interrupted, the next run applies the same files again, and they count once.
rrw update "$@" --expire-before 24m --db rrw.db --wait 3600 -q
rm -- "$@"
rrw verify --db rrw.db -q
rrw backup backup.db --force --db rrw.db -q
