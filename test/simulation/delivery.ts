import type { Target } from "../../src/base/place.ts";
import { type Adapter, PlatformError, type View } from "../../src/channels/adapter.ts";
import { type Setting, World } from "./world.ts";

/** A world whose platform knows where each message is, and refuses what a test tells it to. */
class FussyWorld extends World {
  /** Whether to refuse a post or an edit. */
  refuses: (view: View) => unknown = () => false;
  /** Whether to fail on a post or an edit as a server fault does. */
  failsOn: (view: View) => unknown = () => false;
  refusesThreadPosts = false;
  /** Nothing in the thread can be posted, edited or removed. */
  isLocked = false;
  isPrivate = false;
  readonly files: { name: string; text: string; inChannel: boolean }[] = [];

  constructor(setting: Setting) {
    super(setting);
    const plain = this.chat.adapter.bind(this.chat);
    this.chat.adapter = (life) => this.#fussy(plain(life));
  }

  /** The model gives this text, whatever else it does. */
  answer(text: string): void {
    const model = this.provider.model.bind(this.provider);
    this.provider.model = (life) => {
      const plain = model(life);
      const call = async (request, context) => {
        const reply = await plain.call(request, context);
        return { ...reply, parts: reply.parts.map((part) => (part.type === "text" ? { ...part, text } : part)) };
      };
      return { ...plain, call };
    };
  }

  get texts(): string[] {
    return this.chat.shown().map(({ view }) => view.text);
  }

  get openCard() {
    return this.chat.shown().find(({ view }) => view.card?.controls.length);
  }

  /** Lets time pass until `check` holds. */
  async until(check: () => unknown): Promise<void> {
    for (let ms = 0; !check(); ms += 20) {
      if (ms > 120_000) throw new Error(`Still waiting for ${check}`);
      await this.clock.advance(20);
    }
  }

  #fussy(adapter: Adapter): Adapter {
    const check = (view: View) => {
      if (this.refuses(view)) throw new PlatformError("refused", "The platform said no.");
      if (this.failsOn(view)) throw new PlatformError("passing", "Internal error.");
    };
    const threadless = () => Object.assign(new PlatformError("refused", "No replies here."), { threadless: true });
    const locate = ({ thread, replyTo }: Target, id: string) => {
      if (thread && this.isLocked) throw threadless();
      const message = this.chat.posted.find((each) => each.id === id) as Target;
      if (message.replyTo !== replyTo) throw new PlatformError("gone", "It is not there.");
    };
    return {
      ...adapter,
      isPrivate: () => this.isPrivate,
      post: async (target, view, key) => {
        if (target.thread && (this.refusesThreadPosts || this.isLocked)) throw threadless();
        check(view);
        return adapter.post(target, view, key);
      },
      edit: async (target, id, view) => {
        locate(target, id);
        check(view);
        return adapter.edit(target, id, view);
      },
      remove: async (target, id) => {
        locate(target, id);
        return adapter.remove(target, id);
      },
      upload: async (place, file, key) => {
        await adapter.upload(place, file, key);
        const text = Buffer.from(file.content).toString();
        this.files.push({ name: file.name, text, inChannel: `chat:${place.thread}` === place.channel });
      },
    };
  }
}

/** Runs `play` against a started bot, on the simulation's clock. `answer` is the text of every reply of the model. */
export function inWorld(
  { answer, ...setting }: Omit<Setting, "seed"> & { answer?: string },
  play: (world: FussyWorld) => Promise<void>,
): Promise<void> {
  const world = new FussyWorld({ seed: 1, ...setting });
  if (answer) world.answer(answer);
  return world.clock.install(async () => {
    world.start();
    await world.clock.advance(300);
    await play(world);
  });
}

export const rows = (count: number): string =>
  Array.from({ length: count }, (_, row) => `Row${row} says much the same as the others do.`).join("\n\n");

export const rowsIn = (...texts: string[]): string[] => texts.join("\n").match(/Row\d+/g) ?? [];
