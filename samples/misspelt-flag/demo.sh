#!/bin/sh
# What `make demo` runs. It works on a temporary copy, so that the sample keeps its mistake.
set -eu

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")" "$copy/job"
cd "$copy/job"
export AMLIO_HOME="$copy/home"

show_and_run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show_and_run cat job.yml
show_and_run amlio validate job.yml || [ $? = 1 ]  # The status is 1 when it finds an error.
show_and_run amlio validate job.yml --fix
show_and_run amlio submit job.yml --local
