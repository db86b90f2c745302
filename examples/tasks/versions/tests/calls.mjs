import { sortVersions } from "/app/versions.mjs";

console.log(sortVersions(["2.0.0", "1.4.1", "1.4.0"]).join(" "));
console.log(sortVersions(["1.10.0", "10.0.0", "1.9.12", "9.0.0", "1.9.2"]).join(" "));
