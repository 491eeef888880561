# amlio_readable NAME PATH
amlio_readable() {
  amlio_probe "$2" || amlio_fail "input $1 is empty or unreadable: $2"
}

# amlio_writable NAME FOLDER
amlio_writable() {
  amlio_path=$(mktemp "$2/.amlio-XXXXXX" 2>/dev/null) || amlio_fail "output $1 is not writable: $2"
  rm -f "$amlio_path"
}

# amlio_space KILOBYTES: the working folder's disk has that much free.
amlio_space() {
  amlio_free=$(df -Pk . | sed -n '$s/.* \([0-9][0-9]*\)  *[0-9-]*% .*/\1/p')
  [ "${amlio_free:-$1}" -ge "$1" ] || amlio_fail "the disk has $amlio_free KB free and needs $1 KB"
}
