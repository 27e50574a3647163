#!/usr/bin/env bash
# The campaign of action.yml. It ends well whatever the verdict is, so that the results are still uploaded.
set -euo pipefail
export CUBESMITH_CACHE=${CUBESMITH_CACHE:-$RUNNER_TEMP/cubesmith-cache}
nights=$RUNNER_TEMP/cubesmith-nights/$NAME
# Inside the project, so that the report's commands need no path of this machine. A runner may have run before.
mkdir -p cubesmith-out
echo '*' > cubesmith-out/.gitignore
results=$(mktemp -d "cubesmith-out/$NAME-XXXX")
options=(--out "$results")

if [ -n "$TIME" ]; then options+=(--time "$TIME"); fi
if [ -n "$BASE" ] && [ "$BASE" != none ]; then
    git cat-file -e "$BASE^{commit}" 2> /dev/null || git fetch --quiet --depth 1 origin "$BASE" || true
    options+=(--base "$BASE")
fi
if [ "$NIGHTLY" = true ]; then options+=(--guided "$nights/kept" --since "$nights/last"); fi

status=0
python -P -c '
import os, shlex, sys
from cubesmith.__main__ import main
try:
    sys.argv += shlex.split(os.environ["ARGUMENTS"])
except ValueError as error:
    print("The arguments cannot be read:", error)
    sys.exit(2)
main()' fuzz "${options[@]}" || status=$?

# Python too exits with 1 if it cannot start, and then there is no summary.
if [ $status -gt 1 ] || [ ! -f "$results/summary.md" ]; then
    verdict=broken
elif [ $status = 1 ]; then
    verdict=finding
else
    verdict=clean
fi
if [ -f "$results/summary.md" ]; then cat "$results/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
if [ "$NIGHTLY" = true ] && [ $verdict != broken ]; then
    rm -rf "$nights/last"
    mkdir -p "$nights"
    cp -R "$results" "$nights/last"
fi
{
    echo "verdict=$verdict"
    echo "results=$(python -c 'import os, sys; print(os.path.abspath(sys.argv[1]))' "$results")"
} >> "$GITHUB_OUTPUT"
