# amlio_fail MESSAGE: ends the shell that calls it.
amlio_fail() {
  printf 'amlio: %s\n' "$1" >&2
  exit 1
}
