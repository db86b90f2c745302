import { describeEarned } from "../contract/earned.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER } from "../support/needs.ts";
import { asUser } from "../support/targets.ts";

const user = process.env.HOLDOUT_TEST_USER;

describeWith("bubblewrap", HAS_BUBBLEWRAP, "verdicts in bubblewrap", () =>
  describeEarned({ sandbox: "bubblewrap", limits: Boolean(process.env.CI) }),
);

describeWith("another user", user, "verdicts in bubblewrap, as an ordinary user", () =>
  describeEarned(asUser(user)),
);

describeWith("Docker", HAS_DOCKER, "verdicts in Docker", () =>
  describeEarned({ sandbox: "docker", limits: true }),
);
