# shellcheck shell=bash
# Applies the delivered patch and runs the hidden tests. If the patch changes files that the test runner obeys, it runs
# them again without those changes.

out=__VERIFIER_LOGS__
patch=$out/__PATCH_FILE__
cat __DELIVERED_PATCH__ >$patch
exec 2>$out/__APPLY_LOG__ >&2
__ENTER_WORKDIR__
(set -e; :; __CHECKOUT__)
[ $? = 0 ] || exit
__APPLYING__
mapfile -t hidden <__TESTS__/hidden-paths
mapfile -t changed < <(sed -nE 's,^(---|[+]{3}) "?[^/]*/([^\t"\r]*).*,\2,p; s,^rename (from|to) ,,p' $patch |
  grep -vE '^dev/null$|^/|(^|/)[.][.](/|$)' | sort -u)
mapfile -t hooks < <(printf '%s\n' "${changed[@]}" | grep -E '__RUNNER_FILE__' |
  grep -vE '__TEST_MODULE__' | grep -vxF -f __TESTS__/hidden-paths -f __TESTS__/reference-paths)

if grep -q '[^[:space:]]' $patch && ! apply $patch; then echo '__NOT_APPLIED__'; exit; fi
restore "${hidden[@]}"
bash __TESTS__/run.sh $out

# The second run takes only time that the first has left, so that it never changes the official verdict.
left=$((__TIMEOUT_SEC__ - SECONDS - 30))
[ ${#hooks[@]} -gt 0 ] && [ $left -gt 0 ] || exit 0
start_over
restore "${changed[@]}"
apply $patch || exit 0
restore "${hidden[@]}" "${hooks[@]}"
mkdir $out/__WITHOUT_HOOKS__
timeout --kill-after=10 $left bash -c 'bash "$0" "$1"; true' __TESTS__/run.sh $out/__WITHOUT_HOOKS__ &&
  printf '%s\n' "${hooks[@]}" >$out/__WITHOUT_HOOKS__/__HOOK_LIST__
