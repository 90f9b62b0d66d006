import { z } from "zod";
import type { LimitSettings } from "../../channels/settings.ts";
import { definePlatform } from "../descriptor.ts";
import { IDENTITIES } from "./protocol.ts";
import { WebSettings } from "./settings.ts";

const channelsOf = ({ channels }: WebSettings) => channels.map((name) => `web:${name}`);
const fileBytes = ({ attachmentMb }: LimitSettings) => attachmentMb * 2 ** 20;

export const web = definePlatform({
  name: "web",
  title: "The local web chat",
  schema: z.union([z.boolean(), WebSettings]),
  local: true,
  secrets: {},
  ids: { exampleChannel: "web:incidents", isPerson: () => true, people: IDENTITIES, channels: channelsOf },
  uploadBytes: fileBytes,
  needsPort: () => true,
  async load(settings, { log, store, redactor, limits, http, host, port, demo }) {
    const { createWebAdapter } = await import("./adapter.ts");
    for (const channel of channelsOf(settings)) await demo?.addSampleFiles(channel);
    const adapter = await createWebAdapter(settings, {
      log,
      store,
      redactor,
      http,
      host,
      port,
      attachmentBytes: fileBytes(limits),
      messageChars: limits.messageChars,
      demo: demo && { starters: demo.starters },
    });
    return Object.assign(adapter, { gated: true, mentionless: true });
  },
});
