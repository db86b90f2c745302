export interface Account {
  name: string;
  uid: number;
  gid: number;
  groups: number[];
  home: string;
}

export const ROOT: Account = { name: "root", uid: 0, gid: 0, groups: [0], home: "/root" };

export function isRoot(user: string | undefined): user is undefined | "" | "root" | "0" {
  return !user || user === "root" || user === "0";
}

/** Resolves `user[:group]`, each a name or a number, as Docker does. */
export function resolveAccount(spec: string, passwd: string, group: string): Account {
  const [user = "", groupName] = spec.split(":");
  const rows = (table: string): string[][] => table.split("\n").map((line) => line.split(":"));
  const find = (table: string, key: string): string[] | undefined => {
    const row = rows(table).find(([name, , id]) => name === key || id === key);
    if (row || /^\d+$/.test(key)) return row;
    throw new Error(
      `The sandbox has no user or group "${key}". Create it in the task's Dockerfile, or name another in task.toml.`,
    );
  };
  const [name = user, , uid = user, ownGid = "0", , home = "/"] = find(passwd, user) ?? [];
  const gid = Number(groupName ? (find(group, groupName)?.[2] ?? groupName) : ownGid);
  const memberships = groupName
    ? []
    : rows(group).filter(([, , , members]) => members?.split(",").includes(name));
  return { name, uid: Number(uid), gid, groups: [gid, ...memberships.map(([, , id]) => Number(id))], home };
}

export const NOBODY: Account = {
  name: "nobody",
  uid: 65534,
  gid: 65534,
  groups: [65534],
  home: "/nonexistent",
};

/** The accounts for the users that a task without an image names, in their order. */
export function inventAccounts(users: string[]): Account[] {
  return [...new Set(users.map((user) => user.replace(/:.*/, "")))].map((user, index) => {
    const known = [ROOT, NOBODY].find(({ name, uid }) => user === name || user === String(uid));
    const isNumber = /^\d+$/.test(user);
    const [name, uid] = isNumber ? [`user${user}`, Number(user)] : [user, 2000 + index];
    return known ?? { name, uid, gid: uid, groups: [uid], home: `/home/${name}` };
  });
}
