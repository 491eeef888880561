# amlio_rank: sets r (this rank), n (all ranks) and from (where they were read).
# Call it in a subshell. The chief comes first, then the workers.
# c counts the chiefs, w counts the workers, and i is this task's index within its role.
amlio_rank() {
  r='' from=TF_CONFIG key='' role='' i='' c=0 w=0
  # Splitting at JSON's punctuation leaves keys and values in order; only an address has a colon.
  set -f
  IFS="$IFS{}[],\""
  for t in ${TF_CONFIG-}; do
    t=${t#:}
    case $key/$t in
      */) ;;
      chief/*:* | master/*:*) c=$((c + 1)) ;;
      worker/*:*) w=$((w + 1)) ;;
      type/*) role=$t key= ;;
      index/*) i=$t key= ;;
      *) key=$t ;;
    esac
  done
  n=$((c + w))
  case $role/$i in
    */ | */*[!0-9]* | */0?*) ;;
    chief/* | master/*) [ "$i" -ge $c ] || r=$i ;;
    worker/*) r=$((c + i)) ;;
    # A parameter server reads no data, but runs the same command and so needs some path.
    ps/*) [ -z "${amlio_ps-}" ] || r=0 who="parameter server $i" ;;
  esac
}
