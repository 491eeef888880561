# A program of its own, which amlio_prefetch starts in the background. It lists an input, reads it
# for `data`, and ends with one line on stderr. `owner` is the process of the user's command.
# The last four arguments describe the mount's cache, as vocabulary/settings/caches.py does.
# It has no single quotes, so that it stays readable within the pair that the compiler adds.
#
# Descriptor 3 is the job's stderr, which only this shell's one line reaches. The lister writes the
# files to read to 4 and its running totals to 6, and this shell follows them on 5 and 7.
exec 3>&2 2>/dev/null 7</dev/null
set +euC
owner=$1 kind=$2 name=$3 path=$4 limit=$5 leaves_free=$6 percent=$7 part=$8
started=$(date +%s) outcome=read files=0 bytes=0 unread=0 remarks=
all_files=0 all_bytes=0 all_on_disk=0 listing=going totals=
queue= running=0 running_bytes=0
newline=$(printf "\n_")
newline=${newline%_}

# Ends every process that this one started, and says how far it came.
finish() {
  trap "" HUP TERM ALRM
  [ -z "$knows_processes" ] || kill_tree $$
  follow_totals
  [ "$kind" = data ] || outcome=${outcome%read}listed files=$all_files bytes=$all_bytes
  [ $unread = 0 ] || remarks="$remarks; $unread could not be read"
  seconds=$(($(date +%s) - started))
  echo "amlio: prefetch of $name $outcome $files files, $bytes bytes, in $seconds s$remarks" >&3
  exit
}

# The kernel is asked, since a number that was remembered may belong to another process by now.
kill_tree() {
  children=
  read -r children <"/proc/$1/task/$1/children"
  [ "$1" = $$ ] || kill -KILL "$1"
  for child in $children; do
    kill_tree "$child"
  done
}

fail() {
  outcome="failed, as $1; it read"
  finish
}

stop_with_command() {
  remarks="$remarks; it stopped with the command"
  finish
}

# A process that has ended stays a zombie until its parent asks for its status.
is_running() {
  read -r state <"/proc/$1/stat" && [ "${state##*\) Z }" = "$state" ]
}

pause() {
  sleep 0.05 || sleep 1
}

watch_owner() {
  exec 3>&-
  while is_running $$; do
    is_running "$owner" || kill -ALRM $$
    pause
  done
}

# measure_disk FOLDER: sets free, in bytes.
measure_disk() {
  free=$(df -Pk "$1" | sed -n "\$s/.* \([0-9][0-9]*\)  *[0-9-]*% .*/\1/p")
  [ -n "$free" ] || fail "df does not tell how full the disk is"
  free=$((free * 1024))
}

# Both files lose their names at once, so nothing is left behind however this ends.
open_lists() {
  folder=$(mktemp -d) && true >"$folder/files" && true >"$folder/totals" || fail "it cannot write a temporary file"
  exec 4>>"$folder/files" 5<"$folder/files" 6>>"$folder/totals" 7<"$folder/totals"
  rm -r "$folder"
  measure_disk "${folder%/*}/"
  list_room=$((free / 10))
}

# An entry is "SIZE PATH//". A path may span lines, but no line of it ends so.
# Adds a line to the entry. If that completes it, sets size and file, and the blocks that it takes.
completes_entry() {
  case $entry$1 in
    *//) entry=$entry$1 ;;
    *) entry=$entry$1$newline; return 1 ;;
  esac
  size=${entry%% *} file=${entry#* } entry=
  file=${file%//} on_disk=$(((size + 4095) / 4096 * 4096))
}

# The mount keeps no listing, so there is only this one walk.
list_input() {
  exec 3>&-
  { print_entries && echo whole; } | write_lists
}

# BusyBox has no -printf. If its `find` fails, `stat` is given a name that no file has, and fails too.
print_entries() {
  if find / -maxdepth 0 -printf ""; then
    find -H "$path" -type f -printf "%s %p//\n"
  else
    { find -H "$path" -type f -print0 || printf "/dev/null/\0"; } | xargs -0 -r -n 64 stat -Lc "%s %n//"
  fi
}

# Counts every file, and lists those that there may be room to read.
write_lists() {
  entry= listed_on_disk=0 next_totals=1 listing=broken
  while IFS= read -r line; do
    [ "$entry$line" != whole ] || listing=whole
    completes_entry "$line" || continue
    all_files=$((all_files + 1)) all_bytes=$((all_bytes + size)) all_on_disk=$((all_on_disk + on_disk))
    if [ $((listed_on_disk + on_disk)) -le $room ] && [ $list_room -gt 0 ]; then
      listed_on_disk=$((listed_on_disk + on_disk)) list_room=$((list_room - ${#file} - 24))
      printf "%s %s//\n" "$size" "$file" >&4
    fi
    if [ $all_files -ge $next_totals ]; then
      next_totals=$((all_files + all_files / 64 + 1))
      echo "$all_files $all_bytes $all_on_disk going" >&6
    fi
  done
  echo "$all_files $all_bytes $all_on_disk $listing" >&6
}

# Takes in the lister's latest totals. A line may be seen before all of it is written.
follow_totals() {
  while IFS= read -r piece <&7; do
    set -- $totals$piece
    all_files=$1 all_bytes=$2 all_on_disk=$3 listing=$4 totals=
  done
  totals=$totals$piece
}

await_totals() {
  while follow_totals; [ $listing = going ]; do
    pause
  done
}

# Sets size, file and on_disk from the next entry of the list, which may still be growing.
next_entry() {
  entry= begun=
  while :; do
    if IFS= read -r line <&5; then
      ! completes_entry "$begun$line" || return 0
      begun=
    elif [ $listing != going ]; then
      return 1
    else
      begun=$begun$line
      follow_totals
      [ $listing != going ] || pause
    fi
  done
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
measure_room() {
  measure_disk .
  usable=$((free - leaves_free))
  least_free=$((leaves_free + usable / 100 * (100 - percent)))
  [ "$limit" != none ] && [ "$limit" -lt $usable ] || limit=$usable
  room=$((limit * percent / 100))
}

read_files() {
  taken=0 next_look=0
  while next_entry; do
    # More than a part of the room is filled only once the totals show that everything fits.
    if [ $((taken + on_disk)) -gt $((room / part)) ]; then
      await_totals
      [ $all_on_disk -le $room ] || continue
    fi
    taken=$((taken + on_disk))
    # The script and other mounts write to the same disk.
    if [ $taken -ge $next_look ]; then
      measure_disk .
      next_look=$((taken + (free - leaves_free) / 50))
      if [ $((free - running_bytes - on_disk)) -lt $least_free ]; then
        remarks="; it stopped as the disk filled up"
        break
      fi
    fi
    start_reading
  done
  while [ $running != 0 ]; do
    await_oldest
  done
}

# These two are how a job is asked for a checkpoint.
trap "" USR1 USR2
trap stop_with_command HUP TERM ALRM
knows_processes=
read -r self rest </proc/self/stat
[ "$self" = $$ ] && [ -r /proc/$$/task/$$/children ] || fail "it needs the /proc of Linux"
knows_processes=yes
for program in cat date df find mktemp rm sed sleep; do
  command -v $program || fail "the image lacks $program"
done
open_lists
room=-1
[ "$kind" = names ] || measure_room
watch_owner &
list_input &
read_files
await_totals
if [ $listing = broken ]; then
  [ $all_files != 0 ] || fail "it cannot list the input"
  remarks="$remarks; some files could not be listed"
fi
if [ "$kind" = data ] && [ $((files + unread)) -lt $all_files ]; then
  remarks="$remarks; there is no room for all $all_files"
fi
finish
