#!/usr/bin/env bash
# One campaign of a nightly run, for $TIME with $SEED. A finding does not fail it: the merged report says so, once.
set -euo pipefail
since=()
if [ -f results/last/summary.json ]; then since=(--since results/last); fi
tox -e nightly -- --seed "$SEED" --time "$TIME" "${since[@]}" "$@" || [ $? = 1 ]
