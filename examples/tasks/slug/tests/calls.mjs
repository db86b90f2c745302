import { slug } from "/app/slug.mjs";

for (const title of ["Hello, World!", "Crème brûlée", "  --Node 20 & later--  ", "?!"])
  console.log(`[${slug(title)}]`);
