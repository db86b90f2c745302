import * as lines from "./lines.ts";
import * as nested from "./nested.ts";
import type { Parser } from "./parser.ts";
import * as python from "./python.ts";

const PREFIX = "parse_log_";

/** Each parser, by the name that rows give it after the prefix, with the repositories whose rows use it. */
const PARSERS: Record<string, [Parser, ...repositories: string[]]> = {
  pytest: [python.pytest, "pytest-dev/pytest"],
  astroid: [python.pytest, "pylint-dev/astroid"],
  flask: [python.pytest, "pallets/flask"],
  marshmallow: [python.pytest, "marshmallow-code/marshmallow"],
  pvlib: [python.pytest, "pvlib/pvlib-python"],
  pyvista: [python.pytest, "pyvista/pyvista"],
  sqlfluff: [python.pytest, "sqlfluff/sqlfluff"],
  xarray: [python.pytest, "pydata/xarray"],
  pytest_options: [python.pytestWithPaths],
  pydicom: [python.pytestWithPaths, "pydicom/pydicom"],
  pylint: [python.pytestWithPaths, "pylint-dev/pylint"],
  requests: [python.pytestWithPaths, "psf/requests"],
  pytest_v2: [python.pytestWithSpaces],
  astropy: [python.pytestWithSpaces, "astropy/astropy"],
  scikit: [python.pytestWithSpaces, "scikit-learn/scikit-learn"],
  sphinx: [python.pytestWithSpaces, "sphinx-doc/sphinx"],
  matplotlib: [python.matplotlib, "matplotlib/matplotlib"],
  seaborn: [python.seaborn, "mwaskom/seaborn"],
  django: [python.django, "django/django"],
  sympy: [python.sympy, "sympy/sympy"],
  gotest: [
    lines.gotest,
    "caddyserver/caddy",
    "gin-gonic/gin",
    "gohugoio/hugo",
    "hashicorp/terraform",
    "prometheus/prometheus",
  ],
  cargo: [
    lines.cargo,
    "astral-sh/ruff",
    "burntsushi/ripgrep",
    "nushell/nushell",
    "sharkdp/bat",
    "tokio-rs/axum",
    "tokio-rs/tokio",
    "uutils/coreutils",
  ],
  maven: [nested.maven, "apache/druid", "google/gson", "javaparser/javaparser"],
  gradle_custom: [nested.gradle, "apache/lucene", "reactivex/rxjava"],
  ant: [lines.ant, "projectlombok/lombok"],
  jest: [lines.jest, "babel/babel", "facebook/docusaurus"],
  jest_json: [lines.jestJson],
  immutable_js: [lines.jest, "immutable-js/immutable-js"],
  vitest: [lines.vitest, "vuejs/core"],
  tap: [lines.tap, "axios/axios", "mrdoob/three.js"],
  karma: [nested.karma, "preactjs/preact"],
  phpunit: [
    nested.phpunit,
    "briannesbitt/carbon",
    "laravel/framework",
    "php-cs-fixer/php-cs-fixer",
    "phpoffice/phpspreadsheet",
  ],
  googletest: [lines.googletest, "fmtlib/fmt"],
  doctest: [nested.doctest, "nlohmann/json"],
  redis: [lines.redis, "redis/redis", "valkey-io/valkey"],
  jq: [lines.jq, "jqlang/jq"],
  micropython_test: [lines.micropython, "micropython/micropython"],
  minitest: [lines.minitest],
  cucumber: [lines.cucumber],
  jekyll: [lines.minitest, "jekyll/jekyll"],
  ruby_unit: [lines.rubyUnit, "faker-ruby/faker", "fluent/fluentd"],
  rspec_transformed_json: [lines.rspec, "fastlane/fastlane", "jordansissel/fpm", "rubocop/rubocop"],
};

export const PARSER_NAMES: readonly string[] = Object.keys(PARSERS).map((name) => PREFIX + name);

/** For rows from before version 5, which name none. */
export function parserNameOf(repository: string): string | undefined {
  const [name] =
    Object.entries(PARSERS).find(([, [, ...users]]) => users.includes(repository.toLowerCase())) ?? [];
  return name && PREFIX + name;
}

/** One of `PARSER_NAMES`. Two repositories use a second runner in some rows, which the ids of their `tests` show. */
export function findParser(name: string, tests: string[]): Parser {
  const short = name.slice(PREFIX.length);
  if (short === "jekyll" && tests.some((id) => id.includes(".feature:"))) return lines.cucumber;
  if (short === "immutable_js" && tests.some((id) => id.includes(" > "))) return lines.jestJson;
  const [parser] = PARSERS[short] ?? [];
  if (!parser) throw new Error(`There is no log parser named ${name}.`);
  return parser;
}
