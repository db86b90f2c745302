import { describeEarned } from "../sandboxes/contract/earned.ts";
import { describeWith, HAS_BUBBLEWRAP, HAS_DOCKER } from "../support/needs.ts";

describeWith("bubblewrap", HAS_BUBBLEWRAP, "verdicts in bubblewrap", () =>
  describeEarned({ sandbox: "bubblewrap", limits: Boolean(process.env.CI) }),
);

describeWith("Docker", HAS_DOCKER, "verdicts in Docker", () =>
  describeEarned({ sandbox: "docker", limits: true }),
);
