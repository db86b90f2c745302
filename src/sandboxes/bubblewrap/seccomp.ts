import { constants } from "node:os";

/** A system call's number on x86-64, on i386 and on ARM64. */
type Numbers = [number | null, number | null, number | null];

/** As in Docker's default profile: calls that reach beyond a container, and have often had flaws. */
const DENIED: Record<string, Numbers> = {
  _sysctl: [156, 149, null],
  acct: [163, 51, 89],
  add_key: [248, 286, 217],
  bpf: [321, 357, 280],
  clock_adjtime: [305, 343, 266],
  clock_settime: [227, 264, 112],
  clock_settime64: [null, 404, null],
  delete_module: [176, 129, 106],
  fanotify_init: [300, 338, 262],
  finit_module: [313, 350, 273],
  fsconfig: [431, 431, 431],
  fsmount: [432, 432, 432],
  fsopen: [430, 430, 430],
  fspick: [433, 433, 433],
  init_module: [175, 128, 105],
  io_uring_enter: [426, 426, 426],
  io_uring_register: [427, 427, 427],
  io_uring_setup: [425, 425, 425],
  ioperm: [173, 101, null],
  iopl: [172, 110, null],
  kcmp: [312, 349, 272],
  kexec_file_load: [320, null, 294],
  kexec_load: [246, 283, 104],
  keyctl: [250, 288, 219],
  lookup_dcookie: [212, 253, 18],
  migrate_pages: [256, 294, 238],
  mount: [165, 21, 40],
  mount_setattr: [442, 442, 442],
  move_mount: [429, 429, 429],
  move_pages: [279, 317, 239],
  open_by_handle_at: [304, 342, 265],
  open_tree: [428, 428, 428],
  perf_event_open: [298, 336, 241],
  pidfd_getfd: [438, 438, 438],
  pivot_root: [155, 217, 41],
  quotactl: [179, 131, 60],
  quotactl_fd: [443, 443, 443],
  reboot: [169, 88, 142],
  request_key: [249, 287, 218],
  setdomainname: [171, 121, 162],
  sethostname: [170, 74, 161],
  setns: [308, 346, 268],
  settimeofday: [164, 79, 170],
  stime: [null, 25, null],
  swapoff: [168, 115, 225],
  swapon: [167, 87, 224],
  sysfs: [139, 135, null],
  syslog: [103, 103, 116],
  umount: [null, 22, null],
  umount2: [166, 52, 39],
  uselib: [134, 86, null],
  userfaultfd: [323, 374, 282],
  ustat: [136, 62, null],
  vhangup: [153, 111, 58],
  vm86: [null, 166, null],
  vm86old: [null, 113, null],
};

const CLONE: Numbers = [56, 120, 220];
const UNSHARE: Numbers = [272, 310, 97];
const SOCKET: Numbers = [41, 359, 198];
/** Its flags are in memory, where a filter cannot read them. The C library falls back on `clone`. */
const CLONE3 = 435;
/** Later calls, and those of the x32 interface, seem not to exist. 467 is a new form of `open_tree`. */
const FIRST_UNKNOWN = 467;

const NEW_USER_NAMESPACE = 0x1000_0000;
const NEW_NAMESPACES = 0x7e02_0000;
/** The first leads to a virtual machine's host past any network policy. */
const [AF_VSOCK, AF_ALG] = [40, 38];

/** For each of Node's architectures, the kernel's interfaces: their audit ids, and their columns in `Numbers`. */
const INTERFACES: Partial<Record<NodeJS.Architecture, { id: number; column: 0 | 1 | 2 }[]>> = {
  x64: [
    { id: 0xc000_003e, column: 0 },
    { id: 0x4000_0003, column: 1 },
  ],
  arm64: [{ id: 0xc000_00b7, column: 2 }],
};

/** One instruction of classic BPF. A jump counts the instructions to skip. */
type Instruction = [operation: number, ifTrue: number, ifFalse: number, operand: number];

const TESTS = { equals: 0x15, atLeast: 0x35, hasAnyOf: 0x45 };
const FIELDS = { call: 0, interface: 4, firstArgument: 16 };

const load = (field: keyof typeof FIELDS): Instruction => [0x20, 0, 0, FIELDS[field]];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x0005_0000 + errno];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff_0000];

function when(test: keyof typeof TESTS, operand: number | null, ...block: Instruction[]): Instruction[] {
  return operand === null ? [] : [[TESTS[test], 0, block.length, operand], ...block];
}

/**
 * The filter for bubblewrap's `--seccomp`, or `undefined` on a processor whose calls are not listed here.
 * With `userNamespaces`, that one kind of namespace may still be made.
 */
export function seccompFilter({ userNamespaces }: { userNamespaces: boolean }): Buffer | undefined {
  const [refuse, unknown] = [fail(constants.errno.EPERM), fail(constants.errno.ENOSYS)];
  const namespaces = userNamespaces ? NEW_NAMESPACES & ~NEW_USER_NAMESPACE : NEW_NAMESPACES;
  const unlessNamespace = [load("firstArgument"), ...when("hasAnyOf", namespaces, refuse), ALLOW];
  const unlessFamily = [
    load("firstArgument"),
    ...[AF_VSOCK, AF_ALG].flatMap((family) => when("equals", family, refuse)),
    ALLOW,
  ];
  const rules = INTERFACES[process.arch]?.flatMap(({ id, column }) =>
    when(
      "equals",
      id,
      load("call"),
      ...when("atLeast", FIRST_UNKNOWN, unknown),
      ...when("equals", CLONE3, unknown),
      ...Object.values(DENIED).flatMap((numbers) => when("equals", numbers[column], refuse)),
      ...when("equals", CLONE[column], ...unlessNamespace),
      ...when("equals", UNSHARE[column], ...unlessNamespace),
      ...when("equals", SOCKET[column], ...unlessFamily),
      ALLOW,
    ),
  );
  return rules && Buffer.concat([load("interface"), ...rules, unknown].map(encode));
}

function encode([operation, ifTrue, ifFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(operation, 0);
  bytes.writeUInt8(ifTrue, 2);
  bytes.writeUInt8(ifFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}
