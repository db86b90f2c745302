# Runs a row's own log parser, and prints each test's status as JSON.

import json, sys

target, sys.stdout = sys.stdout, sys.stderr
source, log = sys.argv[1:]
names = {}
exec(compile(open(source, encoding="utf-8").read(), "log_parser", "exec"), names)
results = names["parser"](open(log, encoding="utf-8", errors="replace").read())
statuses = {str(test): str(status).lower() for test, status in results.items()}
strange = set(statuses.values()) - {"pass", "fail", "skip"}
if strange:
    sys.exit("The parser gave a status other than pass, fail and skip: %s" % min(strange))
json.dump(statuses, target)
