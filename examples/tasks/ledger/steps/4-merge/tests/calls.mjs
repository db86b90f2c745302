import { merge } from "/app/merge.mjs";

const first = "date,payee,cents\n2026-03-05,Bakery,-450\n2026-03-09,Rent,-90000\n";
const second = 'date,payee,cents\n2026-03-01,"Gas",-3000\n2026-03-05,"Bakery",-450\n';
for (const { date, payee, cents } of merge(first, second)) console.log(date, payee, cents);
