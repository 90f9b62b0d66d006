import type { Usage } from "../agent/messages.ts";
import type { Charge, MeteredCall } from "../agent/meter.ts";
import { costOf } from "../agent/models/model.ts";
import type { Place } from "../base/place.ts";
import type { Row } from "./entries.ts";

/** Prices a call at this usage. */
export function rowOf({ channel, thread }: Place, metered: MeteredCall, usage: Usage, estimated: boolean): Row {
  const { call, at, run, user, purpose, model } = metered;
  const price = model.price(usage) ?? null;
  return {
    call,
    at,
    channel,
    thread,
    run,
    user: user.id,
    userName: user.name,
    purpose,
    model: model.name,
    provider: model.provider,
    modelId: model.id,
    usage,
    price,
    cost: price ? costOf(usage, price) : (usage.billing?.cost ?? null),
    estimated,
    simulated: model.simulated,
  };
}

export const chargeOf = ({ usage, cost, estimated, simulated }: Row): Charge => ({ usage, cost, estimated, simulated });
