import { posix } from "node:path";
import { type Checkout, relative, upFrom } from "./checkout.ts";
import { type Ecosystem, type Package, type Recipe, script, type TestSelection, words } from "./recipe.ts";

import { type Toolchain, toolchainFor } from "./toolchains/versions.ts";

const MAVEN_FILES = /(^|\/)(pom\.xml|\.mvn\/.*)$/;
const GRADLE_FILES =
  /(^|\/)([^/]*\.gradle(\.kts)?|gradle\.(properties|lockfile)|gradle\/(wrapper\/.*\.properties|[^/]*\.toml))$/;

/** A build lasts seconds, which is too short for the optimising compiler to repay its work. */
const QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

/** Checks of style and licences, which decide no test. */
const SKIPS = [
  "enforcer",
  "checkstyle",
  "spotless.check",
  "spring-javaformat",
  "spotbugs",
  "pmd",
  "rat",
  "license",
  "jacoco",
  "animal.sniffer",
  "maven.javadoc",
];

export const java: Ecosystem = {
  runners: ["maven", "gradle"],
  sources: /\.(java|kt|groovy|scala)$/,
  manifests: /(^|\/)(pom\.xml|(build|settings)\.gradle(\.kts)?)$/,
  settings: /(^|\/)(pom\.xml|build\.gradle(\.kts)?)$/,
  tests: /(^|\/)src\/test\/.*(\/Test\w*|Tests?|TestCase|Spec)\.(java|kt|groovy|scala)$/,
  needsManifest: true,
  rootOf: (checkout, folder) =>
    checkout.has(folder, "pom.xml")
      ? reactorOf(checkout, folder)
      : (upFrom(folder).find((above) =>
          ["", ".kts"].some((end) => checkout.has(above, `settings.gradle${end}`)),
        ) ?? folder),
  recipe(of) {
    const hasGradle = ["", ".kts"].some((end) => of.checkout.has(of.folder, `build.gradle${end}`));
    return of.checkout.has(of.folder, "pom.xml") && !(hasGradle && of.preferred === "gradle")
      ? maven(of)
      : gradle(of);
  },
};

function reactorOf(checkout: Checkout, folder: string): string {
  const parent = upFrom(folder)
    .slice(1)
    .find((above) =>
      [...checkout.text(above, "pom.xml").matchAll(/<module>\s*(.*?)\/?\s*<\/module>/g)].some(
        ([, module = ""]) => posix.join(above, module) === folder,
      ),
    );
  return parent === undefined ? folder : reactorOf(checkout, parent);
}

function jdkOf(checkout: Checkout, root: string): Toolchain {
  const file =
    ["pom.xml", "build.gradle.kts", "build.gradle"]
      .map((name) => posix.join(root, name))
      .find((path) => checkout.has(path)) ?? root;
  const text = checkout.text(file);
  const least =
    /(?:<(?:java\.version|maven\.compiler\.(?:release|source))>|sourceCompatibility\D*)(?:1[._])?(\d+)/.exec(
      text,
    )?.[1];
  const pinned = /(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)/.exec(text)?.[1];
  return toolchainFor("java", checkout, root, { file, least, pinned });
}

function classesOf(files: TestSelection["files"]): string[] {
  return files === "all" ? [] : files.map((path) => posix.parse(path).name);
}

function maven({ checkout, folder, root, store }: Package): Recipe {
  const repository = `-Dmaven.repo.local=${store}/m2`;
  const mvn = words(
    ["mvn", "--batch-mode", "--no-transfer-progress", "test"],
    folder === root ? [] : ["--projects", relative(root, folder), "--also-make"],
    ["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false", "-Dmaven.test.failure.ignore=true"],
    SKIPS.map((plugin) => `-D${plugin}.skip=true`),
  );
  return {
    runner: "maven",
    tools: ["mvn", "javac"],
    toolchains: [jdkOf(checkout, root)],
    install: {
      // Maven fetches a plugin's needs only as it runs it, so this is a whole build, with no method of one test class.
      script: script(
        `one=$(find ${words(relative(root, folder))} -path '*/src/test/*' -name '*Test*.*' -printf '%s %f\\n' | sort -n | sed -n '1s/.* \\(.*\\)\\..*/\\1/p')`,
        `MAVEN_OPTS="${QUICK_JVM} ${repository}" ${mvn} "-Dtest=$one#none" -Dmaven.compiler.failOnError=false --fail-at-end 2>&1 | tee ~/log | tail -n 40`,
        // Whatever else goes wrong is for the tests to show.
        "if grep -qE '^.ERROR.*(Could not (resolve|transfer|find artifact)|could not be resolved|Non-resolvable)' ~/log; then exit 1; fi",
        // These would tie each download to the name of the mirror that it came from.
        `find ${store}/m2 \\( -name _remote.repositories -o -name '*.lastUpdated' \\) -delete`,
      ),
      lockFiles: checkout.below(root).filter((path) => MAVEN_FILES.test(path)),
      seesWorkspace: true,
      isAdditive: true,
      registries: ["maven"],
      credentials: [],
    },
    env: { MAVEN_OPTS: `${QUICK_JVM} ${repository}`, MAVEN_ARGS: "--offline" },
    path: [],
    format: "junit",
    test({ files }) {
      // An inner class is named apart from its outer one.
      const classes = classesOf(files).flatMap((name) => [name, `${name}$*`]);
      return `cd ${words(relative(folder, root))} && ${mvn} --offline --quiet ${files === "all" ? "" : words(`-Dtest=${classes.join(",")}`)}`;
    },
  };
}

/** Resolves what tests need, and compiles them so that the compilers and workers are fetched too. */
const FETCH_ALL = `allprojects { project -> project.tasks.register("holdoutFetch") { doLast {
  project.configurations.findAll { it.canBeResolved }.each { try { it.resolve() } catch (error) { println error } }
} } }`;

function gradle({ checkout, folder, root, store }: Package): Recipe {
  const flags = "--no-daemon --console=plain --continue --no-build-cache";
  const start = `cd ${words(relative(folder, root))}`;
  const project = folder === root ? "" : ` --project-dir ${words(relative(root, folder))}`;
  const hasWrapper = checkout.has(root, "gradlew");
  const program = `$(cat ${store}/program)`;
  return {
    runner: "gradle",
    tools: hasWrapper ? ["javac"] : ["gradle", "javac"],
    toolchains: [jdkOf(checkout, root)],
    install: {
      script: script(
        "export GRADLE_USER_HOME=~/.gradle",
        `mkdir -p ${store}/home/caches && echo gradle >${store}/program`,
        // The wrapper fetches Gradle from its makers' site, which a network of registries alone does not reach.
        hasWrapper && `if sh gradlew --version; then echo sh gradlew >${store}/program; fi`,
        `echo ${words(FETCH_ALL)} >~/fetch.gradle`,
        `${program} ${flags} --init-script ~/fetch.gradle${project} holdoutFetch`,
        `${program} ${flags}${project} testClasses 2>&1 | tee ~/log | tail -n 40`,
        "if grep -qE 'Could not (resolve|find|download) ' ~/log; then exit 1; fi",
        // Its other caches hold what it compiled.
        `cp -R ~/.gradle/caches/modules-* ${store}/home/caches 2>/dev/null || true`,
        `cp -R ~/.gradle/wrapper ~/.gradle/jdks ${store}/home 2>/dev/null || true`,
      ),
      lockFiles: checkout.below(root).filter((path) => GRADLE_FILES.test(path)),
      seesWorkspace: true,
      isAdditive: false,
      registries: ["maven"],
      credentials: [],
    },
    env: { GRADLE_USER_HOME: `${store}/home`, GRADLE_OPTS: QUICK_JVM },
    path: [],
    format: "junit",
    test: ({ files }) =>
      `${start} && ${program} ${flags} --offline${project} cleanTest test ${words(classesOf(files).flatMap((name) => ["--tests", name]))}`,
  };
}
