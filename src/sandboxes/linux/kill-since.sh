# shellcheck shell=sh
# Kills a process and all that began after it, however they detached themselves, but spares what descends from an
# older service. Arguments: its start tick, its pid and its parent's. It uses only the shell's built-ins.

tick=$1 first=$2 parent=$3 found=1
is_new() {
  ancestor=$1 state=
  while [ "$ancestor" -gt 1 ] && [ "$ancestor" != "$parent" ]; do
    stat=; while read -r line; do stat=$line; done </proc/$ancestor/stat
    [ -n "$stat" ] || return 0
    set -- ${stat##*) }
    state=${state:-$1}
    [ "${20}" -gt "$tick" ] || { [ "${20}" -eq "$tick" ] && [ "$ancestor" -ge "$first" ]; } || return 1
    ancestor=$2
  done
}
while [ -n "$found" ]; do
  found=
  for folder in /proc/[0-9]*; do
    pid=${folder#/proc/}
    if [ "$pid" != 1 ] && [ "$pid" != $$ ] && [ "$pid" != "$parent" ] && is_new "$pid"; then
      kill -9 "$pid"
      [ "$state" = Z ] || found=1
    fi
  done 2>/dev/null
done
