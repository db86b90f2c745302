#!/bin/bash
# The answers are taken away before the delivery's code runs, and the reward is written after it has ended.
expected=$(cat /tests/expected.txt) && rm /tests/expected.txt
actual=$(node /tests/calls.mjs)
printf 'expected:\n%s\n\nactual:\n%s\n' "$expected" "$actual"
if [ "$actual" = "$expected" ]; then reward=1; else reward=0; fi
echo "{\"reward\": $reward}" >/logs/verifier/reward.json
