import { plural } from "../../base/text.ts";
import { Icon } from "../../ui/icon.tsx";
import type { Rating } from "./shapes.ts";

export const WORDS: Record<Rating, string> = { up: "helpful", down: "not helpful" };

/** How many people gave a run's answer each rating. */
export const Ratings = ({ counts }: { counts: Partial<Record<Rating, number>> }) => (
  <>
    {(["up", "down"] as const).map((rating) => {
      const count = counts[rating];
      const label = `${plural(count ?? 0, "vote")} for ${WORDS[rating]}`;
      return count ? (
        <span class={`rating rating-${rating}`} role="img" aria-label={label} title={label}>
          <Icon name="thumb" />
          {count}
        </span>
      ) : null;
    })}
  </>
);
