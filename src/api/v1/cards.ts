import { z } from "zod";
import type { Choice } from "../../channels/adapter.ts";
import { requirePerson } from "../caller.ts";
import { decideCard, listCards, readCard } from "../cards.ts";
import type { ApiDeps } from "../deps.ts";
import { Page, PageQuery } from "../paging.ts";
import { CardDetail, Time, Who } from "../shapes.ts";
import { route } from "./route.ts";

const Words = z.string().max(4000);
const DECIDE = "decide a card";

const OpenCard = CardDetail.extend({
  canDecide: z.boolean().optional().describe("Whether the caller's approval or answer would count."),
}).meta({ id: "OpenCard" });

const Freeze = z.object({ by: Who, reason: z.string().optional(), since: Time, until: Time.optional() });

const Decision = z
  .strictObject({
    approve: z.boolean().optional(),
    reason: Words.nullish(),
    always: z.boolean().optional().describe("With an approval: “Allow for this thread”."),
    choices: z.array(z.number().int().min(0)).max(100).optional().describe("The positions of the chosen options."),
    text: Words.optional().describe("A typed answer."),
  })
  .refine(
    ({ approve, choices, text }) => (approve === undefined) !== ((choices ?? text) === undefined),
    "Give either `approve` or, for a question, `choices` or `text`.",
  );

function choiceOf({ approve, always, reason, choices, text }: z.infer<typeof Decision>): Choice {
  if (approve === undefined) return { action: "answer", choices, text };
  return { action: !approve ? "deny" : always ? "always" : "approve", text: reason ?? undefined };
}

export const cardRoutes = (deps: ApiDeps) => [
  route(
    {
      name: "listCards",
      method: "get",
      path: "/cards",
      summary: "The open cards, oldest first",
      query: PageQuery,
      result: Page.extend({ cards: z.array(OpenCard), freeze: Freeze.optional() }),
    },
    ({ caller, query }) => listCards(deps, caller, query),
  ),
  route(
    { name: "readCard", method: "get", path: "/cards/:id", summary: "A card, in full", result: CardDetail },
    ({ caller, id }) => readCard(deps, caller, id),
  ),
  route(
    {
      name: "decideCard",
      method: "post",
      path: "/cards/:id/decision",
      summary: "Decide or answer a card, as a click in chat does",
      peopleOnly: DECIDE,
      body: Decision,
      result: CardDetail,
    },
    ({ caller, id, body }) => decideCard(deps, requirePerson(caller, DECIDE), id, choiceOf(body)),
  ),
];
