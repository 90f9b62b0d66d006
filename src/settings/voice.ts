import { platformOf } from "../base/place.ts";
import type { Settings } from "./load.ts";

/** Whether any channel of the platform has a `voice` model. */
export const hasVoice = ({ defaults, channels }: Pick<Settings, "defaults" | "channels">, platform: string): boolean =>
  Boolean(defaults.voice) || Object.entries(channels).some(([id, { voice }]) => voice && platformOf(id) === platform);
