# amlio_link PATH LINK: makes the data at PATH appear at LINK too. It replaces nothing.
# Ranks on one node race to make the same link, so only the outcome is checked.
amlio_link() {
  [ -e "$2" ] || { mkdir -p "${2%/*}/" && ln -sn "$1" "$2"; } 2>/dev/null
  [ "$(readlink "$2")" = "$1" ] || amlio_fail "path_on_compute $2 is taken or cannot be made"
}
