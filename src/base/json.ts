/** Parsing rounds a long number, and turns 1.10 into 1.1, so numbers are first made texts. */
export const parseKeepingNumbers = (json: string): unknown =>
  JSON.parse(
    json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) => (token.startsWith('"') ? token : `"${token}"`)),
  );
