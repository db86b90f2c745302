#!/usr/bin/env node
// An old Node must be able to run this file, so it has no static import and no newer syntax.
const OLDEST_NODE = 20;

if (Number.parseInt(process.versions.node, 10) >= OLDEST_NODE) void import("./start.ts");
else {
  process.stderr.write(
    `holdout: this is Node ${process.versions.node}, and Holdout needs Node ${OLDEST_NODE} or later, which you can get at https://nodejs.org.\n`,
  );
  process.exitCode = 2;
}
