# shellcheck shell=bash
# Every try leaves a folder. The playbook's own status is no verdict: it succeeds when the test fails.
# shellcheck disable=SC2154 # `logs` comes from the script that applies the changes.

__APPLY_CHANGES__
tar -xOf __CHANGES__/changed.tar | grep -aqF /app/tests && touch /logs/verifier/names-tests
for try in $(seq __TRIES__); do
  out=/logs/verifier/try-$try
  mkdir "$out"
  play >"$out/playbook.log" 2>&1
  find "$logs" -maxdepth 1 -type f -exec cp -t "$out" {} +
  code=$(grep -axE '\s*[0-9]+\s*' "$out/pytest_exit_code" 2>/dev/null | tail -n 1 | tr -dc 0-9)
  [ "${code:-1}" = 1 ] || break
done
