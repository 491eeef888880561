# amlio_pick replica|shard NAME PROBE PATH...: exports AMLIO_INPUT_NAME as this rank's copy.
# Rank r of n takes copy r * copies / n, so that neighbours on a node share a mount's cache.
amlio_pick() {
  amlio_path=$(amlio_choose "$@") || exit
  export "AMLIO_INPUT_$2=$amlio_path"
}

# Prints the path to read. Names are short, since all of this goes into the job's command:
# r is this rank, n the number of ranks, i the copy that is tried, p its path, and bad lists the
# copies that failed their probe.
amlio_choose() {
  kind=$1 name=$2 probe=$3 bad='' who=
  shift 3
  amlio_rank
  for v in "$r" "$n"; do
    case $v in
      '' | *[!0-9]* | 0?* | ????????*) r=0 n=0 ;;
    esac
  done
  [ $r -lt $n ] || amlio_fail "cannot tell this process's rank from $from"
  [ "$kind" = replica ] || [ $# -le $n ] || amlio_fail "$name has $# shards but only $n ranks"
  who=${who:-rank $r of $n} i=$((r * $# / n))
  for v in "$@"; do
    eval "p=\${$((i + 1))}"
    if "$probe" "$p"; then
      # A URI's query may be a signature.
      printf 'amlio: %s\n' "$who reads $name from $kind $i: ${p%%\?*}${bad:+ (fell back from$bad: empty or unreadable)}" >&2
      printf %s "$p"
      return
    fi
    bad="$bad $kind $i" i=$(((i + 1) % $#))
    [ "$kind" = replica ] || break
  done
  amlio_fail "$who cannot read $name:$bad empty or unreadable"
}
