import { z } from "zod";
import { SetupError } from "../../base/errors.ts";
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
  async load(settings, { log, store, redactor, limits, http, host, port, demo, hasVoiceIn }) {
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
      hasVoice: hasVoiceIn,
      demo: demo && { starters: demo.starters },
    });
    return Object.assign(adapter, { gated: true, mentionless: true });
  },
  async diagnose(_settings, { voice }) {
    if (!voice) return [];
    const check = "Local chat voice";
    try {
      await (await import("./audio/peer.ts")).loadWebRtc();
      return [{ check, status: "ok", detail: "The packages for the microphone are installed." }];
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      return [{ check, status: "fail", detail: error.problem, fix: error.fix }];
    }
  },
});
