import { Icon } from "../../../ui/icon.tsx";
import { BOT, type Message, RATINGS } from "../protocol.ts";
import { rate } from "./api.ts";
import { useAct, useVisit } from "./visit.ts";

const LABELS = { up: "Good answer", down: "Bad answer" };

/** Only the last message of a reply has a footer. */
export const isAnswer = ({ author, view }: Message): boolean =>
  author === BOT.id && Boolean(view.footer) && !view.card && !view.live && !view.stoppable;

/** A second press takes the rating back. */
export function RatingButtons({ message: { channel, thread, id, ratings = {} } }: { message: Message }) {
  const { user } = useVisit();
  const { act, error } = useAct({ channel, thread });
  return (
    <div class="rating">
      {RATINGS.map((rating) => {
        const pressed = ratings[user] === rating;
        const count = Object.values(ratings).filter((each) => each === rating).length;
        const rated = { user, channel, thread, message: id, rating: pressed ? undefined : rating };
        return (
          <button
            type="button"
            class={rating}
            title={LABELS[rating]}
            aria-label={count ? `${LABELS[rating]} (${count})` : LABELS[rating]}
            aria-pressed={pressed}
            onClick={() => act(() => rate(rated))}
          >
            <Icon name="thumb" />
            {count || ""}
          </button>
        );
      })}
      {error && (
        <span class="error" role="alert">
          {error}
        </span>
      )}
    </div>
  );
}
