import { statement } from "/app/statement.mjs";

const rows = ["2026-03-31,Rent,-90000", "2026-04-02,Bakery,-450", '2026-04-07,"Nuts, Bolts & Co",-1205'];
console.log(statement(`date,payee,cents\n${rows.join("\n")}\n`, "2026-04"));
