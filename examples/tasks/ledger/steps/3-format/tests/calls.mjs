import { format } from "/app/format.mjs";
import { parse } from "/app/parse.mjs";

const csv = format([
  { date: "2026-02-01", payee: "Nuts, Bolts & Co", cents: -1200 },
  { date: "2026-02-02", payee: 'The "Corner" Shop', cents: -80 },
]);
process.stdout.write(csv);
for (const { payee, cents } of parse(csv)) console.log(payee, cents);
