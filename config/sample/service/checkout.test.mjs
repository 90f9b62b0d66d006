import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "./checkout.mjs";

const items = [{ cents: 1250, quantity: 2 }];

test("adds up the items", () => {
  assert.equal(total({ items }), 2500);
});

test("applies a coupon", () => {
  assert.equal(total({ items, coupon: "WELCOME10" }), 2250);
});

test("charges the full price for a retired coupon", () => {
  assert.equal(total({ items, coupon: "AUTUMN20" }), 2500);
});
