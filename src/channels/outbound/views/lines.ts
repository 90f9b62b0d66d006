/** Two spaces before a newline keep lines apart in every markdown dialect. */
export const lines = (each: (string | false | undefined)[]): string => each.filter(Boolean).join("  \n");
