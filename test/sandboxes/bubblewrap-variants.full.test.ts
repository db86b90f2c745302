import { describeWith, HAS_BUBBLEWRAP } from "../support/needs.ts";
import { asUser, pathWithOldBubblewrap } from "../support/targets.ts";
import { describeContract } from "./contract/index.ts";

const isRoot = process.getuid() === 0;
const user = process.env.HOLDOUT_TEST_USER;

describeWith("bubblewrap", HAS_BUBBLEWRAP, "a bubblewrap too old for overlays", () =>
  describeContract({ sandbox: "bubblewrap", oneUser: !isRoot, env: { PATH: pathWithOldBubblewrap() } }),
);

describeWith(
  "root, and a user named in HOLDOUT_TEST_USER",
  HAS_BUBBLEWRAP && isRoot && user,
  "bubblewrap for an ordinary user",
  () => describeContract({ ...asUser(user), limits: false }),
);

describeWith("root", HAS_BUBBLEWRAP && isRoot, "bubblewrap for a user with no subordinate ids", () =>
  describeContract({ ...asUser("nobody"), oneUser: true, limits: false }),
);
