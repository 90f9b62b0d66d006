const COUPONS = new Map([
  ["WELCOME10", { percent: 10 }],
  ["WINTER25", { percent: 25 }],
]);

/** What an order costs, in cents. */
export function total(order) {
  const subtotal = order.items.reduce((sum, item) => sum + item.cents * item.quantity, 0);
  if (!order.coupon) return subtotal;
  const coupon = COUPONS.get(order.coupon);
  return Math.round(subtotal * (1 - coupon.percent / 100));
}
