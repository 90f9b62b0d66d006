import type { z } from "zod";
import type { Chain as ChainSchema } from "../../api/audit/chain.ts";
import type { listAudit } from "../../api/audit/records.ts";
import type { listCards } from "../../api/cards.ts";
import type { Cost as CostSchema } from "../../api/cost.ts";
import type { CardDetail, RunDetail } from "../../api/shapes.ts";

// What /v1 answers, as the server's own code types it.

export type { CardDetail, ListedRun, RunDetail, TimelineItem } from "../../api/shapes.ts";
export type Rating = NonNullable<RunDetail["feedback"]>[number]["rating"];
export type Cards = Awaited<ReturnType<typeof listCards>>;
export type OpenCard = CardDetail & { canDecide?: boolean };
export type AuditRecord = Awaited<ReturnType<typeof listAudit>>["records"][number];
export type Chain = z.infer<typeof ChainSchema>;
export type Cost = z.infer<typeof CostSchema>;
export type Spender = Cost["channels"][number];
export type Budget = Cost["budgets"][number];
