import { describeContract } from "../contract/index.ts";
import { describeWith, HAS_DOCKER } from "../support/needs.ts";

describeWith("Docker", HAS_DOCKER, "the docker sandbox", () =>
  describeContract({ sandbox: "docker", limits: true }),
);
