#!/bin/sh
# A library's weekly job: map copies, add loans, anonymise, publish, back up and report.
# It reads catalogue.mrc and inbox/*.csv, and prints nothing unless something is wrong.
#
#     15 3 * * 1  /srv/rrw/library.sh /srv/rrw 12w
set -eu
cd "$1"
retention=${2:-12w}
export RRW_DB=rrw.db

set -- inbox/*.csv
[ -e "$1" ] || shift    # Old loans must be erased even if no report has arrived.

rrw update "$@" --item-map catalogue.mrc --anonymise-before "$retention" --wait 3600 -q
rm -f -- "$@"
rrw annotate catalogue.mrc --wait 3600 -q
rrw verify -q
rrw publish site --wait 3600 -q
rrw backup backup.db --force -q
rrw report report.html -q
rrw status --max-age 8d -q > /dev/null
