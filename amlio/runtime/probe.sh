# amlio_probe PATH: succeeds if a file or folder has something in it that can be read.
# `ls -f` does not sort, so its first entries come at once. It is then killed, since it would list
# on where SIGPIPE is ignored. A file is not opened: without block mode, that would download all of
# it. A hung mount is given up on.
amlio_probe() {
  set -- sh -c '[ -d "$1" ] || exec test -s "$1" -a -r "$1"; sh -c "$0" "$1" | { read -r p; grep -qvxF -e. -e..; s=$?; kill $p; exit $s; }' 'echo $$; exec ls -f "$0/"' "$1"
  ! command -v timeout || set -- timeout -s KILL "${AMLIO_PROBE_SECONDS:-30}" "$@"
  "$@"
} >/dev/null 2>&1
