# A program of its own, which amlio_prefetch starts in the background. It lists an input, reads it
# for `data`, and ends with one line on stderr. `owner` is the process of the user's command.
# The last four arguments describe the mount's cache, as vocabulary/settings/caches.py does.
# It has no single quotes, so that it stays readable within the pair that the compiler adds.
owner=$1 kind=$2 name=$3 path=$4 limit=$5 leaves_free=$6 percent=$7 part=$8
# Only this shell's one line reaches the job's stderr, and no child keeps that open.
exec 3>&2 2>/dev/null
started=$(date +%s) outcome=read folder= list= files=0 bytes=0 unread=0 remarks=
queue= running=0 running_bytes=0
newline=$(printf "\n_")
newline=${newline%_}

# Ends every process that this one started, and says how far it came.
finish() {
  trap "" HUP TERM USR1
  if [ "$kind" = names ] && [ -s "$list" ]; then
    add_up_list
    files=$all_files bytes=$all_bytes
  fi
  # Asking once makes the shell forget the jobs that have ended, whose numbers may be in use again.
  jobs
  if [ -n "$folder" ]; then
    jobs -p >"$folder/jobs"
    kill_trees $(cat "$folder/jobs")
    rm -r "$folder"
  fi
  [ $unread = 0 ] || remarks="$remarks; $unread could not be read"
  seconds=$(($(date +%s) - started))
  echo "amlio: prefetch of $name $outcome $files files, $bytes bytes, in $seconds s$remarks" >&3
  exit
}

kill_trees() {
  for pid in "$@"; do
    children=
    read -r children <"/proc/$pid/task/$pid/children"
    kill -9 "$pid"
    kill_trees $children
  done
}

fail() {
  outcome="failed, as $1; it $outcome"
  finish
}

stop_with_command() {
  remarks="$remarks; it stopped with the command"
  finish
}

# A process that has ended stays a zombie until its parent asks for its status.
is_running() {
  state=
  read -r state <"/proc/$1/stat"
  kill -0 "$1" && [ "${state##*\) Z }" = "$state" ]
}

pause() {
  sleep 0.05 || sleep 1
}

watch_owner() {
  exec 3>&-
  while is_running "$owner" && is_running $$; do
    pause
  done
  kill -USR1 $$
}

# Writes "SIZE PATH//" for each file. A path may span lines, but no line of it ends so.
# The mount keeps no listing, so there is only this one walk.
# If `find` fails, `stat` is given a name that no file has, so that the pipeline fails too.
write_list() {
  exec 3>&-
  { find -H "$path" -type f -print0 || printf "/dev/null/\0"; } | xargs -0 -r -n 64 stat -Lc "%s %n//"
}

# Sets size and file from the next entry of the list on stdin, which may still be growing.
next_entry() {
  entry= is_listing=yes
  while :; do
    if IFS= read -r line; then
      case $entry$line in
        *//) entry=$entry$line; size=${entry%% *} file=${entry#* }; file=${file%//}; return 0 ;;
      esac
      line=$line$newline
    elif [ -z "$is_listing" ]; then
      return 1
    elif is_running $lister; then
      pause
    else
      is_listing=
    fi
    entry=$entry$line
  done
}

await_list() {
  [ -z "$is_listed" ] || return
  wait $lister || remarks="; some files could not be listed"
  is_listed=yes
  [ -s "$list" ] || [ -z "$remarks" ] || { remarks=; fail "it cannot list the input"; }
}

# On a disk, a file takes whole blocks.
add_up_list() {
  set -- $(awk "!more {n++; b += \$1; k += int((\$1 + 4095) / 4096)} {more = !/\/\/\$/} END {printf \"%.0f %.0f %.0f\", n, b, k}" "$list")
  all_files=$1 all_bytes=$2 all_on_disk=$(($3 * 4096))
}

# Reads the file once few enough others are being read. Large files go two at a time, so that the
# one that the script needs next does not share the network with thirty more.
start_reading() {
  while [ $running -ge 32 ] || { [ $running -ge 2 ] && [ $((running_bytes + size)) -gt 67108864 ]; }; do
    await_oldest
  done
  cat "$file" 3>&- &
  queue="$queue$!:$size " running=$((running + 1)) running_bytes=$((running_bytes + size))
}

await_oldest() {
  oldest=${queue%% *}
  if wait "${oldest%:*}"; then
    files=$((files + 1)) bytes=$((bytes + ${oldest#*:}))
  else
    unread=$((unread + 1))
    [ $unread -lt $((files + 64)) ] || fail "most files cannot be read"
  fi
  queue=${queue#* } running=$((running - 1)) running_bytes=$((running_bytes - ${oldest#*:}))
}

# The cache is on the disk of the working folder.
measure_disk() {
  free=$(df -Pk . | sed -n "\$s/.* \([0-9][0-9]*\)  *[0-9-]*% .*/\1/p")
  [ -n "$free" ] || fail "df does not tell how full the disk is"
  free=$((free * 1024 - leaves_free))
}

# Until the list is whole and shows that all fits, only a part of the room may be filled.
widen_room() {
  await_list
  add_up_list
  if [ $all_on_disk -le $room ]; then
    allowed=$room
  else
    remarks="$remarks; the cache has no room for all $all_files"
  fi
  is_room_final=yes
}

read_files() {
  measure_disk
  least_free=$((free / 100 * (100 - percent)))
  [ "$limit" != none ] && [ "$limit" -lt $free ] || limit=$free
  room=$((limit * percent / 100))
  allowed=$((room / part)) is_room_final= taken=0 next_look=0
  while next_entry; do
    on_disk=$(((size + 4095) / 4096 * 4096))
    [ $((taken + on_disk)) -le $allowed ] || [ -n "$is_room_final" ] || widen_room
    [ $on_disk -le $allowed ] || continue
    taken=$((taken + on_disk))
    [ $taken -le $allowed ] || return
    # The script and other mounts write to the same disk.
    if [ $taken -ge $next_look ]; then
      measure_disk
      next_look=$((taken + free / 50))
      if [ $((free - running_bytes - on_disk)) -lt $least_free ]; then
        remarks="$remarks; it stopped as the disk filled up"
        return
      fi
    fi
    start_reading
  done
}

[ "$kind" = data ] || outcome=listed
trap stop_with_command HUP TERM USR1
for program in awk cat date df find mktemp rm sed sleep stat xargs; do
  command -v $program || fail "the image lacks $program"
done
folder=$(mktemp -d) && list=$folder/list && true >"$list" || fail "it cannot write a temporary file"
watch_owner &
write_list >"$list" &
lister=$! is_listed=
[ "$kind" = names ] || read_files <"$list"
while [ $running != 0 ]; do
  await_oldest
done
await_list
finish
