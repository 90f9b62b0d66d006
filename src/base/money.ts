import { grouped } from "./text.ts";

/** Money is a whole number of billionths of a dollar, so sums are exact up to nine million dollars. */
export type Nano = number;

export const toNano = (dollars: number): Nano => Math.round(dollars * 1e9);
export const toDollars = (amount: Nano): number => amount / 1e9;

/** Four decimals below a dollar, and more where four would make a real cost read as zero. */
export function formatDollars(amount: Nano): string {
  const size = Math.abs(amount);
  const digits = size >= 1e9 ? 2 : size === 0 || size >= 1e5 ? 4 : size >= 1e3 ? 6 : 9;
  const figures = String(Math.round(size / 10 ** (9 - digits))).padStart(digits + 1, "0");
  const whole = grouped(Number(figures.slice(0, -digits)));
  return `$${amount < 0 ? "-" : ""}${whole}.${figures.slice(-digits)}`;
}
