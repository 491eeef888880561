# amlio_probe PATH: succeeds if a file or folder has something in it that can be read.
# `ls -f` does not sort, so its first entries come at once. It is then killed, since it would list
# on where SIGPIPE is ignored. BusyBox has no `ls -f`, so there `find` stops at the first entry,
# with `ls -a` as the last resort. A file is not opened: without block mode, that would download all
# of it. A hung mount is given up on, unless `timeout` is missing or takes other arguments.
amlio_probe() {
  set -- sh -c '[ -d "$1" ] || exec test -s "$1" -a -r "$1"; sh -c "$0" "$1" | { read -r p; grep -qvxF -e. -e..; s=$?; kill $p; exit $s; }' 'echo $$; ls -fd / >&2 && exec ls -f "$0/"; find / -quit && exec find "$0/" -mindepth 1 -print -quit; exec ls -a "$0/"' "$1"
  ! timeout 9 true || set -- timeout -s KILL "${AMLIO_PROBE_SECONDS:-30}" "$@"
  "$@"
} >/dev/null 2>&1
