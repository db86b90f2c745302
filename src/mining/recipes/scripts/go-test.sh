# shellcheck shell=bash
# Adds a test with a random name to each package, which shows that the report is the runner's own. Its file sorts
# first, so it runs before any test that may panic.
# shellcheck disable=SC2043 # A placeholder stands for several words.

report=$HOLDOUT_REPORT nonce=$HOLDOUT_NONCE tested=()
unset HOLDOUT_REPORT HOLDOUT_NONCE
while read -r name folder; do
  [ -d "$folder" ] || continue
  printf 'package %s\n\nimport "testing"\n\nfunc %s(*testing.T) {}\n' "$name" "$nonce" >"$folder/0_holdout_test.go"
  tested+=("$folder")
done < <(for each in __PACKAGES__; do
  go list -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Name}} {{.Dir}}{{end}}' "$each"
done)
[ ${#tested[@]} -gt 0 ] || exit
go test -json -vet=off -count=1 "${tested[@]}" >"$report"
grep -E '"Action":"build-output"|"Output":"(--- FAIL|panic|FAIL| +[a-z_]+_test.go)' "$report" | tail -n 60
