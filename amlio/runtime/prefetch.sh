# amlio_prefetch RANKS NODES LOCAL_RANK KIND NAME PATH LIMIT LEAVES_FREE PERCENT PART [COPY...]
# Starts read-ahead.sh, if that falls to this rank. The outer subshell keeps it from being a child
# of the command, whose `wait`, `$!`, traps and signals then work as they would without it.
amlio_prefetch() {
  ( (amlio_leads "$@" && shift 3 && AMLIO_PREFETCH=1 LC_ALL=C exec sh -c "$amlio_read_ahead" amlio-prefetch $$ "$@") </dev/null >/dev/null & )
}

# Succeeds for one rank of those on this node that read PATH, with no lock between them.
# A rank whose own copy is unreadable takes the next. So of the ranks on this node, the first whose
# own copy is PATH, or else is nearest before it, is sure to have picked PATH.
amlio_leads() {
  ranks=$1 nodes=$2 local_rank=$3 path=$6 role=
  shift 10
  amlio_rank
  [ "$role" != ps ] || return
  case $r/$n/$local_rank in
    /* | *//* | *[!0-9/]* | 0[0-9]* | */0[0-9]* | */0/*) [ "${local_rank:-0}" = 0 ]; return ;;
  esac
  picked=0
  for copy in "$@"; do
    [ "$copy" != "$path" ] || break
    picked=$((picked + 1))
  done
  # This node has the ranks from `rank` up to before `end`.
  node=$((r * nodes / ranks))
  rank=$(((node * ranks + nodes - 1) / nodes)) end=$((((node + 1) * ranks + nodes - 1) / nodes))
  [ -z "$local_rank" ] || rank=$((r - local_rank))
  copies=$(($# > 0 ? $# : 1)) leader=
  nearest=$copies
  while [ $rank -lt $end ] && [ $rank -lt $n ]; do
    distance=$(((picked - rank * copies / n + copies) % copies))
    [ $distance -ge $nearest ] || nearest=$distance leader=$rank
    rank=$((rank + 1))
  done
  [ "$leader" = $r ]
}
