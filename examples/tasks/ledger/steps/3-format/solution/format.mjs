const field = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

export function format(entries) {
  const rows = entries.map(({ date, payee, cents }) => `${date},${field(payee)},${cents}\n`);
  return `date,payee,cents\n${rows.join("")}`;
}
