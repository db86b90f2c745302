import { parse } from "/app/parse.mjs";
import { totals } from "/app/totals.mjs";

const csv = "date,payee,cents\n2026-01-03,Bakery,-450\n2026-01-04,Rent,-90000\n2026-01-09,Bakery,-325\n";
for (const [payee, cents] of totals(parse(csv))) console.log(payee, cents);
