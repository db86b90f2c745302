import { parse } from "/app/parse.mjs";

for (const { date, payee, cents } of parse(
  "date,payee,cents\n2026-01-03,Bakery,-450\n2026-01-31,Salary,250000\n",
)) {
  console.log(date, payee, cents + 1);
}
console.log(parse("date,payee,cents\n").length);
