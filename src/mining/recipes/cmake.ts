import { posix } from "node:path";
import { type Checkout, isIn, upFrom } from "./checkout.ts";
import { type Ecosystem, type InstallRecipe, type Package, type Recipe, script, words } from "./recipe.ts";
import { newestOf, toolchainFor } from "./toolchains/versions.ts";

const BUILD_FILES = /(^|\/)CMakeLists\.txt$|\.cmake$/;

/** The first whose CTest writes JUnit XML. */
const OLDEST = "3.21";

/** An option such as `BUILD_TESTS` or `FOO_ENABLE_UNIT_TESTING`, but not `FOO_CUDA_TEST` or `FOO_DISABLE_TESTS`. */
const TESTS_OPTION =
  /^(?!NO_|DISABLE_|SKIP_|WITHOUT_|INSTALL_)([^_]+_|\w+_(BUILD|ENABLE|WITH)_)?(UNIT_?)?TEST(S|ING)?$/i;

export const cmake: Ecosystem = {
  runners: ["ctest"],
  sources: /\.(c|cc|cpp|cxx|h|hh|hpp|hxx)$/,
  manifests: /(^|\/)CMakeLists\.txt$/,
  settings: BUILD_FILES,
  tests: /(^|\/)((unit_?)?tests?\/.*|test[^/]*|[^/]*[Tt]ests?)\.(c|cc|cpp|cxx)$/,
  needsManifest: true,
  runsWhole: true,
  rootOf: (checkout, folder) =>
    upFrom(folder).findLast((above) => checkout.has(above, "CMakeLists.txt")) ?? folder,
  recipe,
};

function recipe(of: Package): Recipe | null {
  const { checkout, folder, root, store } = of;
  const files = checkout.below(folder).filter((path) => BUILD_FILES.test(path));
  const textOf = (paths: string[]): string =>
    paths.map((path) => checkout.text(path).replace(/#.*/g, "")).join("\n");
  if (folder !== root || !/\b(add_test|\w+_(discover|add)_tests)\s*\(/i.test(textOf(files))) return null;
  const vendored = vendoredFolders(checkout, folder);
  const own = files.filter((path) => !vendored.some((other) => isIn(path, other)));
  const options = [...textOf(own).matchAll(/option\s*\(\s*(\w+)/gi)].flatMap(([, name = ""]) =>
    TESTS_OPTION.test(name) ? name : [],
  );
  const configure = words(
    ["cmake", "-S", ".", "-Wno-dev", "--no-warn-unused-cli", "--log-level=WARNING"],
    // Assertions stay on, and nothing is optimised. CMake 4 would otherwise refuse an old project.
    ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"],
    // A newer compiler finds more to warn of, and many projects make a warning an error.
    ["-DCMAKE_C_FLAGS_DEBUG=-w", "-DCMAKE_CXX_FLAGS_DEBUG=-w"],
    [...new Set(["BUILD_TESTING", ...options])].map((name) => `-D${name}=ON`),
    `-DFETCHCONTENT_BASE_DIR=${store}/fetched`,
  );
  const tree = `${store}/build`;
  return {
    runner: "ctest",
    tools: ["cc", "c++", "make"],
    toolchains: [toolchainFor("cmake", checkout, folder, requiredVersion(checkout, folder))],
    install: /\b(FetchContent_Declare|CPMAddPackage)\b/i.test(textOf(files))
      ? fetchContent(of, configure, files)
      : undefined,
    env: {},
    path: [],
    build: script(
      // What no longer compiles must not be tested as it last did. Objects are kept, so this costs only the linking.
      `find ${tree} -name CMakeFiles -prune -o -type f \\( -perm -u+x -o -name '*.a' -o -name '*.so*' -o -name CTestTestfile.cmake \\) -exec rm {} + 2>/dev/null`,
      `${configure} -DFETCHCONTENT_FULLY_DISCONNECTED=ON -B ${tree} || exit`,
      // Some projects leave their tests out of the default target.
      `more=$(make -C ${tree} help | sed -nE 's/^\\.\\.\\. ((build[-_])?tests|(build|unit)[-_]?tests?)$/\\1/p')`,
      `for target in all $more; do make --silent --keep-going --jobs="$(nproc)" -C ${tree} "$target"; done`,
    ),
    format: "junit",
    // To CTest a program is one test, which passes by exiting early. GoogleTest can report each of its own.
    test: () =>
      script(
        "reports=$(mktemp -d)",
        `GTEST_OUTPUT=xml:$reports/ ctest --test-dir ${tree} --output-on-failure --output-junit "$reports/ctest.xml" | tail -n 200`,
        'cat "$reports"/*.xml >"$HOLDOUT_REPORT"; rm -r "$reports"',
      ),
  };
}

/** Other projects that lie in this one, whose own tests are not to be built. A copy comes with its licence. */
function vendoredFolders(checkout: Checkout, root: string): string[] {
  const licensed = checkout
    .below(root)
    .filter((path) => /(^|\/)(LICEN[CS]E|COPYING)[^/]*$/i.test(path))
    .map(posix.dirname);
  return [...licensed, ...checkout.submodules].filter((folder) => !isIn(root, folder));
}

function requiredVersion(checkout: Checkout, folder: string): { file: string; least?: string } {
  const file = posix.join(folder, "CMakeLists.txt");
  const required = /cmake_minimum_required\s*\(\s*VERSION\s+(\d+\.\d+)/i.exec(checkout.text(file))?.[1];
  return { file, least: newestOf(required ?? OLDEST, OLDEST) };
}

/** Configuring downloads the dependencies, and only their sources are kept. */
function fetchContent({ checkout, store }: Package, configure: string, files: string[]): InstallRecipe {
  return {
    script: script(`${configure} -B "$(mktemp -d)"`, `rm -rf ${store}/fetched/*-{build,subbuild}`),
    lockFiles: files.filter((path) => /FetchContent|CPM/i.test(checkout.text(path))),
    seesWorkspace: true,
    isAdditive: false,
    registries: [],
    credentials: [],
  };
}
