import { timeHarbor } from "./harbor.mjs";
import { once } from "./internals.mjs";
import { FAILING, folder, holdoutRun, IMAGE, ms, row, timeEach, works } from "./measure.mjs";
import { FILES, SOLVE, TEST } from "./one-line-task.mjs";

/** Harbor takes only a task with an image, so all three run that one. With none, it is what `auto` gives bubblewrap. */
const ON_IMAGE = folder({
  ...FILES,
  "task.toml": `[environment]\ndocker_image = "${IMAGE}"\nworkdir = "/srv"`,
  "environment/.keep": "",
});
const ON_MACHINE = folder(FILES);

const BARE_BUBBLEWRAP = [
  "bwrap --unshare-all --unshare-user --uid 0 --gid 0 --cap-drop ALL --die-with-parent --new-session --clearenv",
  "--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64",
  "--proc /proc --dev /dev --tmpfs /tmp --chdir /app",
].join(" ");

const hasDocker = once(() => works(["docker", "image", "inspect", IMAGE]));
const harbor = once(() =>
  timeHarbor(ON_IMAGE).catch((error) => void console.error(`No Harbor: ${error.message}`)),
);

/** A first trial fills the cache, as it does once on any machine. Half as many trials then fail, for comparison. */
async function warmRun(task, sandbox, count) {
  await holdoutRun(task, sandbox, 1);
  const passing = await holdoutRun(task, sandbox, count);
  return { ...passing, failing: (await holdoutRun(task, sandbox, count / 2, FAILING)).each };
}

async function besideHarbor(what, { each, failing }, atLeast) {
  const timing = (await hasDocker()) && (await harbor());
  if (!timing) return [];
  const { version, verdict, whole } = timing;
  const figures = `${ms(verdict)} to a verdict (${ms(whole)} in all) / ${ms(each)}`;
  return [row(`Harbor ${version} / ${what}`, figures, verdict / each, { atLeast }, verdict / failing)];
}

const thousand = once(() => warmRun(ON_MACHINE, "bubblewrap", 1000));

export async function bubblewrap() {
  const bare = `for script in "$1" "$2"; do ${BARE_BUBBLEWRAP} --bind "$3" /app /bin/bash -c "$script"; done`;
  const floor = await timeEach(1000, bare, SOLVE, TEST, folder());
  const beside = (what, { each, failing }) =>
    row(
      `${what} / two bare starts`,
      `${ms(each)} / ${ms(floor)}`,
      each / floor,
      { atMost: 5 },
      failing / floor,
    );
  const rows = [beside("A trial in bubblewrap", await thousand())];
  if (!(await hasDocker())) return rows;
  const onImage = await warmRun(ON_IMAGE, "bubblewrap", 1000);
  return [...rows, beside("The same on an image", onImage), ...(await besideHarbor("that", onImage, 40))];
}

export async function docker() {
  if (!(await hasDocker())) throw new Error(`Docker must answer, and have the image ${IMAGE}.`);
  const count = 100;
  const bare = [
    'id=$(docker run --detach --workdir /srv "$3" sleep infinity)',
    'for script in "$1" "$2"; do docker exec $id bash -c "$script"; done',
    "docker rm --force $id",
  ];
  const floor = await timeEach(count, bare.join("; "), SOLVE, TEST, IMAGE);
  const { each, failing } = await warmRun(ON_IMAGE, "docker", count);
  const what = "A trial in Docker / a start, two execs and a removal";
  return [
    row(what, `${ms(each)} / ${ms(floor)}`, each / floor, { atMost: 1.5 }, failing / floor),
    ...(await besideHarbor("that", { each, failing }, 4)),
  ];
}

export async function scale() {
  const [few, many] = [await thousand(), await holdoutRun(ON_MACHINE, "bubblewrap", 10_000)];
  return [
    row("A trial of 10,000 / one of 1,000", `${ms(many.each)} / ${ms(few.each)}`, many.each / few.each, {
      atMost: 1.2,
    }),
    row("Peak memory at 10,000, in MB", `${few.peakMb.toFixed(0)} MB at 1,000`, many.peakMb, { atMost: 300 }),
  ];
}
