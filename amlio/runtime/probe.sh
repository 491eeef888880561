# amlio_probe PATH: succeeds if a file or folder has something in it that can be read.
# `ls -f` does not sort, so grep ends it after its first entries. A file is not opened: without
# block mode, that would download all of it. A hung mount is given up on.
amlio_probe() {
  set -- sh -c 'if [ -d "$1" ]; then ls -f "$1/" | grep -qvxF -e. -e..; else [ -s "$1" ] && [ -r "$1" ]; fi' sh "$1"
  ! command -v timeout || set -- timeout -s KILL "${AMLIO_PROBE_SECONDS:-30}" "$@"
  "$@"
} >/dev/null 2>&1
