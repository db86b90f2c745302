import { describe, expect, it } from "vitest";
import { TooLong } from "../../src/core/judge.ts";
import { definitionsIn } from "../../src/mining/statements/definitions.ts";
import { goldOf } from "../../src/mining/statements/gold.ts";
import { Statements } from "../../src/mining/statements/statements.ts";
import { Trees } from "../../src/mining/verifier/trees.ts";
import { historyOf, scriptedJudge } from "../support/history.ts";

const CART = "class Cart:\n    def total(self):\n        return 0\n";
const DISCOUNT = {
  "cart.py": `${CART}
    def discount(
        self,
        percent: int = 5,  # usual
    ) -> int:
        return _share(percent) + self.rounding_mode

def _share(percent):
    return SECRET_METHOD
`,
  "test_cart.py":
    "def test_it():\n    cart = Cart()\n    cart.rounding_mode = 1\n    assert cart.discount(10) == cart.total()\n",
};
const REFUSAL = {
  "cart.py": CART.replace("return 0", 'raise ValueError(f"cart {self} holds no items yet")'),
  "test_cart.py":
    'def test_it():\n    with raises(ValueError, match="holds no items"):\n        Cart().total()\n',
};

async function statementOf(message, files, sources = {}, options = {}) {
  const { repository, history } = await historyOf([
    ["Start", { "cart.py": CART, "CHANGES.md": "# Changes\n" }],
    [message, files],
  ]);
  return new Statements(sources).of(repository, history.changes[0], options);
}

describe("a statement without a model", () => {
  it("is the message and the changelog's entry, with what the tests call and nothing else of the solution", async () => {
    const message =
      "Give discounts (#12)\n\nFixes #11\n\n* Apply suggestions from code review\n\nSigned-off-by: A <a@localhost>";
    const statement = await statementOf(message, {
      ...DISCOUNT,
      "CHANGES.md": "# Changes\n## 2.0\n- A cart takes a percentage off.\n",
    });
    expect(statement).toMatchObject({
      source: "message",
      flags: [],
      text: `Give discounts

For the changelog:

- A cart takes a percentage off.

## What the tests call

In \`cart.py\`:

\`\`\`
class Cart
    def discount(self, percent: int = 5) -> int
\`\`\`

New names: \`rounding_mode\`.
`,
    });
  });

  it.each(["wip", "Fix bug (#3)", "Address review comments", ""])(
    "is flagged where the message is %j",
    async (message) => {
      expect((await statementOf(message, DISCOUNT)).flags).toMatchObject([{ kind: "vague" }]);
    },
  );

  it("is flagged where a few words stand for a large change", async () => {
    const steps = Array.from({ length: 45 }, (_, at) => `step_${at}()`).join("\n        ");
    const large = { "cart.py": CART.replace("return 0", steps) };
    expect(await kindsOf("Cart rounding", large)).toEqual(["vague"]);
    const told = "Round each price to whole cents, half up, before tax. Refunds round towards zero.";
    expect(await kindsOf(told, large)).toEqual([]);
  });

  it("is flagged where the tests expect wording that it lacks, unless it is to give that", async () => {
    expect((await statementOf("Refuse an empty cart", REFUSAL)).flags).toMatchObject([
      { kind: "unstated-text", reason: expect.stringContaining('"holds no items"') },
    ]);
    expect((await statementOf("Say that an empty cart holds no items", REFUSAL)).flags).toEqual([]);
    expect(await statementOf("Refuse an empty cart", REFUSAL, {}, { givesWording: true })).toMatchObject({
      flags: [],
      text: expect.stringContaining('"cart {self} holds no items yet"'),
    });
  });

  it("names the class of error that the tests expect", async () => {
    expect((await statementOf("Refuse an empty cart", REFUSAL)).text).toContain("to raise: `ValueError`.");
    const asserts = {
      "cart.py": CART.replace("return 0", "assert self.items"),
      "test_cart.py": "def test_it():\n    with raises(AssertionError):\n        Cart().total()\n",
    };
    expect((await statementOf("Refuse an empty cart", asserts)).text).toContain(
      "to raise: `AssertionError`.",
    );
  });

  it("gives what the change documents for users, and no comment on a helper", async () => {
    const { text } = await statementOf("Give discounts", {
      ...DISCOUNT,
      "cart.py": `${DISCOUNT["cart.py"].replace("int:\n", 'int:\n        """Takes off a share, rounded down."""\n')}
def table():
    """Holds the rates of every shop."""
`,
      "README.md": "No discount is larger than the total.\n",
      "AGENTS.md": "Run the tests before you commit.\n",
    });
    expect(text).toContain(`## What the documentation is to say

For \`README.md\`:

> No discount is larger than the total.

For \`discount\`:

> Takes off a share, rounded down.

## What the tests call`);
  });

  it.each([
    ["a.js", "/**\n * Gives twice the whole number.\n */\nexport function twice(n) {}\n"],
    ["a.go", "// Gives twice the whole number.\nfunc Twice(n int) {\n}\n"],
    ["a.rs", "/// Gives twice the whole number.\n#[inline]\npub fn twice(n: u8) {\n}\n"],
  ])("gives the comment on a function that the tests call, in %s", async (path, code) => {
    const files = { [path]: code, "tests/a.txt": "twice(1); Twice(1)\n" };
    expect((await statementOf("Double numbers", files)).text).toContain("> Gives twice the whole number.\n");
  });

  it("leaves out documentation that would give away the edit", async () => {
    const files = { ...STRIPS, "README.md": "A total is just `round(self.amount * 100)` from now on.\n" };
    expect(await statementOf("Count totals in cents", files)).toMatchObject({
      text: "Count totals in cents\n",
      flags: [],
    });
  });

  const STRIPS = { "cart.py": CART.replace("return 0", "return round(self.amount * 100)") };
  const kindsOf = async (message, files) => (await statementOf(message, files)).flags.map(({ kind }) => kind);

  it.each([
    ["Count totals in cents\n\n```python\nreturn round(self.amount * 100)\n```", STRIPS],
    ["In `total`, return `self.amount` instead of `0`", { "cart.py": CART.replace("0", "self.amount") }],
    ["Totals use `round()` now", STRIPS],
    ["Give discounts, through a new _share helper", DISCOUNT],
    ["Totals are wrong. Fall back to `math.fsum()`.", { "cart.py": CART.replace("0", "math.fsum(self)") }],
    [
      "Flush the cart before it is counted",
      { "cart.py": CART.replace("return", "self.flush()\n        return") },
    ],
  ])("is flagged where it gives away the edit: %j", async (message, files) => {
    expect(await kindsOf(message, files)).toEqual(["give-away"]);
  });

  it.each([
    ["`total` should give the amount in whole cents", STRIPS],
    ["Change what an empty cart's `total` gives from `0` to `5`", { "cart.py": CART.replace("0", "5") }],
    ["Totals lose cents. Add them up to the exact sum.", { "cart.py": CART.replace("0", "math.fsum(self)") }],
    ["Add `def discount(self, percent: int = 5) -> int` to carts", DISCOUNT],
  ])("is not flagged for saying what is wanted: %j", async (message, files) => {
    expect(await kindsOf(message, files)).toEqual([]);
  });

  it("has no template, checklist, bot's text or number of a pull request", async () => {
    const message = `Count totals in cents {pr}\`12\`

<!-- Describe your change. -->
## Description

- [x] An empty cart costs nothing.
- [x] I have read the contributing guide

\`\`\`
# Checklist
\`\`\`

## Screenshots

_No response_

## Checklist

- [ ] Everything is fine

<!-- This is an auto-generated comment: release notes -->
Totals are now rounded.
<!-- end of auto-generated comment: release notes -->`;
    expect((await statementOf(message, STRIPS)).body).toBe(
      "Count totals in cents\n\n## Description\n\n- An empty cart costs nothing.\n\n```\n# Checklist\n```",
    );
  });

  it.each([
    [
      "export const f = (a, b = {}) => {\n  const local = 1;\n};\nexport const LIMIT = 7;",
      ["export const f = (a, b = {})", "export const LIMIT"],
    ],
    [
      "class A {\n  get(key) {\n    if (key) {}\n    x = `\ny = 1`;\n  }\n  put(key) {}\n}",
      ["class A", "get(key)", "put(key)"],
    ],
    [
      "type S struct {\n\tSize int\n}\nfunc (s *S) Len(n int) (int, error) {\n}",
      ["type S struct", "Size int", "func (s *S) Len(n int) (int, error)"],
    ],
    [
      "pub enum E {\n    Empty,\n}\nimpl E {\n    pub const fn of(a: u8) -> Self {\n    }\n}",
      ["pub enum E", "Empty", "impl E", "pub const fn of(a: u8) -> Self"],
    ],
    [
      "public class A {\n  private int f() {}\n  public <T> List<T> g(T t) throws E {\n  }\n}",
      ["public class A", "public <T> List<T> g(T t) throws E"],
    ],
  ])("finds signatures without their bodies in %j", (code, signatures) => {
    expect(definitionsIn(code).map(({ signature }) => signature)).toEqual(signatures);
  });
});

describe("a statement with a judge", () => {
  it("is rewritten until it leaks nothing, by a writer who never sees what came later", async () => {
    const judge = scriptedJudge({
      statement: (_, count) => ({
        statement: count ? "Carts should give discounts." : "Mind negative discounts.",
      }),
      clean: ({ prompt }) =>
        prompt.includes("Mind") ? { verdict: "leaks_future_fix", reason: "LATER" } : { verdict: "clean" },
    });
    const statement = await statementOf("wip", DISCOUNT, { judge }, { withheld: { later_fix: "LATER" } });
    expect(statement).toMatchObject({
      source: "model",
      flags: [],
      text: expect.stringMatching(/^Carts should.*def discount/s),
    });
    expect(judge.asked.map(({ prompt }) => prompt.includes("LATER"))).toEqual([false, true, false, true]);
  });

  it("is flagged if it still leaks, or still lacks wording that the judge overlooks", async () => {
    const statement = { statement: "Empty carts should raise." };
    const kindsWith = async (verdict) =>
      (
        await statementOf("x", REFUSAL, { judge: scriptedJudge({ statement, clean: { verdict } }) })
      ).flags.map(({ kind }) => kind);
    expect(await kindsWith("prescribes_mechanism")).toEqual(["unstated-text", "leak"]);
    expect(await kindsWith("clean")).toEqual(["unstated-text"]);
  });

  it("shows less of a change that is too long for the judge", async () => {
    const fitting =
      (reply) =>
      ({ prompt }) => {
        if (prompt.length > 20_000) throw new TooLong("too long");
        return reply;
      };
    const judge = scriptedJudge({
      statement: fitting({ statement: "List many prices." }),
      clean: fitting({ verdict: "clean" }),
    });
    expect((await statementOf("x", { "cart.py": "print(1)\n".repeat(9000) }, { judge })).text).toBe(
      "List many prices.\n",
    );
  });
});

describe("gold", () => {
  const lines = (first, last) => `${first}\n${"same\n".repeat(10)}${last}\n`;
  const clarifications = [{ category: "business_semantics", question: "Both ends?", answer: "Yes." }];
  const step = (goal, pieces) => ({
    goal: [goal],
    location: ["a.js"],
    approach: [],
    constraints: [],
    validation: [],
    pieces,
  });
  const PLAN = { steps: [step("the end", [2]), step("the start", [1, 3])] };

  async function made(replies, follow) {
    const { repository, history } = await historyOf([
      ["Start", { "a.js": lines("old start", "old end") }],
      ["Both", { "a.js": lines("new start\nmore", "new end"), "b.js": "new\n", "a.test.js": "hidden\n" }],
    ]);
    const [trees, judge, [change]] = [
      new Trees(repository.gitDir),
      scriptedJudge({ clarifications: { clarifications }, ...replies }),
      history.changes,
    ];
    const tools = {
      judge,
      repository,
      trees,
      follow: follow && ((tree, instruction) => follow(trees, tree, instruction)),
    };
    return { ...(await goldOf(tools, change, "Renew it.")), trees, judge, change };
  }

  it("splits the reference by plan step, so that the parts in order make all of it", async () => {
    const { gold, plan, trees, judge, change } = await made({
      steps: (_, count) => (count ? PLAN : { steps: [step("half", [1])] }),
    });
    expect(judge.asked.at(-1).prompt).toContain("Each of the pieces 1 to 3 must be in exactly one step");
    expect([gold.clarifications, plan]).toEqual([clarifications, "untried"]);
    let tree = change.base;
    for (const { patch } of gold.plan) tree = await trees.patched(tree, Buffer.from(patch));
    expect([...(await trees.edits(tree, change.head)).keys()]).toEqual(["a.test.js"]);
  });

  it("keeps a plan only if an agent that is told each step alone does what its part does", async () => {
    const told = [];
    const agent = async (trees, tree, instruction) => {
      told.push([instruction, String(await trees.git(["show", `${tree}:a.js`])).includes("new end")]);
      return trees.edited(tree, new Map([["done.js", await trees.store("x")]]));
    };
    expect(await made({ steps: PLAN, equivalent: { equivalent: true } }, agent)).toMatchObject({
      plan: "followed",
      gold: { plan: [{}, {}] },
    });
    expect(told).toEqual([
      [expect.stringContaining("the end"), false],
      [expect.stringContaining("the start"), true],
    ]);
    const refused = { plan: "refused", gold: { clarifications, plan: [] } };
    expect(await made({ steps: PLAN, equivalent: { equivalent: false } }, agent)).toMatchObject(refused);
    expect(
      await made({ steps: PLAN, equivalent: { equivalent: true } }, async (_, tree) => tree),
    ).toMatchObject(refused);
  });
});
