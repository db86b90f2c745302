/** A `fault` stops runs. A `warning` stops some, or weakens them. */
export interface DoctorFinding {
  area: "sandbox" | "disk" | "agent" | "key" | "model";
  name: string;
  status: "ok" | "warning" | "fault";
  message: string;
  /** The command that fixes it. */
  fix: string | null;
}

export function findingFactory(
  area: DoctorFinding["area"],
): Record<DoctorFinding["status"], (name: string, message: string, fix?: string) => DoctorFinding> {
  const as =
    (status: DoctorFinding["status"]) =>
    (name: string, message: string, fix?: string): DoctorFinding => ({
      area,
      name,
      status,
      message,
      fix: fix ?? null,
    });
  return { ok: as("ok"), warning: as("warning"), fault: as("fault") };
}

export function installCommand(debian: string, brew: string = debian): string {
  return process.platform === "darwin" ? `brew install ${brew}` : `sudo apt install ${debian}`;
}
