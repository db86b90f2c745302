/** The text of a file. esbuild and Vitest both load it so. */
declare module "*?raw" {
  const text: string;
  export default text;
}
