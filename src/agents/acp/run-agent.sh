# shellcheck shell=bash
# Runs HOLDOUT_ACP_COMMAND in a process group of its own, so that an agent that outstays its input can be stopped.
# Holdout writes the file "status" once the prompt is answered. Without that file the agent ended by itself.

state=__STATE__ line=$HOLDOUT_ACP_COMMAND
unset HOLDOUT_ACP_COMMAND
mkdir -p "$state" && rm -f "$state/status"
set -m
HOLDOUT_SCRIPT=$line bash -c 'eval "unset HOLDOUT_SCRIPT; $HOLDOUT_SCRIPT"' &
set +m
echo $! >"$state/pid"
wait $! 2>/dev/null
status=$?
[ -f "$state/status" ] && read -r status <"$state/status"
exit "$status"
