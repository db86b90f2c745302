import { describeWith, works } from "../support/needs.ts";
import { describeContract } from "./contract/index.ts";

describeWith("Podman", works("podman info"), "the docker sandbox on Podman", () =>
  describeContract({ sandbox: "docker", env: { HOLDOUT_DOCKER: "podman", HOME: process.env.HOME } }),
);
