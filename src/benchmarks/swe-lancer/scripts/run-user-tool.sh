# shellcheck shell=bash
# Only the trace and its frames go back. A trace's other resources include the test's source.

__APPLY_CHANGES__
play -e trace=true >/logs/verifier/playbook.log 2>&1
mkdir /logs/verifier/files
cd __TRACES__ && find . -path './output_browser*' -type f \( -name trace.trace -o -name '*.jpeg' \) -exec cp --parents -t /logs/verifier/files {} +
if [ -n "$(ls /logs/verifier/files)" ]; then
  echo "The user has finished. What the browser recorded is in __TRACES__." >/logs/verifier/reply.txt
else
  echo "The user could not open the app, so there is no trace. Check that it builds and starts." >/logs/verifier/reply.txt
  exit 1
fi
